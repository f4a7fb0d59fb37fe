"""The Inbox pane."""

from tui_agent.ui.pane import Pane


class InboxPane(Pane):
    empty_text = "Requests and reports arrive here."
