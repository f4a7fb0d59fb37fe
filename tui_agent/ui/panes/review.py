"""The Review pane."""

from tui_agent.ui.pane import Pane


class ReviewPane(Pane):
    empty_text = "Finished tasks wait here for your review."
