"""Talking to models. Each protocol's encoding and decoding is pure and apart from transport."""
