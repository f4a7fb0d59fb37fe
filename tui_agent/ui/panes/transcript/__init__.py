"""The Transcript pane: records become blocks, and only the blocks in view become lines."""

from tui_agent.ui.panes.transcript.pane import TranscriptPane

__all__ = ["TranscriptPane"]
