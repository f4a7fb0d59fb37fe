"""Programs of the user's that speak justclaw's module protocol."""
