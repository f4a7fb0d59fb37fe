"""Text to styled lines, for widgets on the line API. Nothing here parses markup."""
