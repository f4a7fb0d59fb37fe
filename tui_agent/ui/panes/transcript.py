"""The Transcript pane."""

from tui_agent.ui.pane import Pane


class TranscriptPane(Pane):
    empty_text = "The conversation appears here."
