"""The full-screen interface. Textual is imported only here."""
