"""The Review pane: the queue of reports, their diffs, and the user's decisions on them."""

from tui_agent.ui.panes.review.pane import ReviewPane

__all__ = ["ReviewPane"]
