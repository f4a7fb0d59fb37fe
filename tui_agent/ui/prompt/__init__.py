"""The prompt: editing, history, completion, and sending."""
