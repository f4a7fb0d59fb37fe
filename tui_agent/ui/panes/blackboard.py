"""The Blackboard pane."""

from tui_agent.ui.pane import Pane


class BlackboardPane(Pane):
    empty_text = "Agents share findings here."
