"""The Plan pane."""

from tui_agent.ui.panes.plan.pane import PlanPane

__all__ = ["PlanPane"]
