"""Plain data and the rules over it. Nothing here does I/O."""
