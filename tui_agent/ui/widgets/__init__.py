"""The parts around the panes."""
