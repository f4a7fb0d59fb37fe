"""The Plan pane."""

from tui_agent.ui.pane import Pane


class PlanPane(Pane):
    empty_text = "A plan appears here when the work splits."
