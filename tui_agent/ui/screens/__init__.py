"""Dialogs and other screens that open over the panes."""
