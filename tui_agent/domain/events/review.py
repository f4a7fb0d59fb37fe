"""Events of the review desk."""

from tui_agent.domain.events import Event
from tui_agent.domain.review import Draft


class DraftSaved(Event, frozen=True):
    draft: Draft
