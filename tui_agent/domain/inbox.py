"""The items that wait for a decision. Surfaces draw an item from its fields alone."""

from typing import Literal

from msgspec import field

from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Data, Json, new_id

# In order of urgency.
ItemKind = Literal["permission", "question", "budget", "conflict", "failure", "report", "notice"]

UNATTENDED = "unattended"  # The answer when nobody is there to give one.
WITHDRAWN = "withdrawn"  # The answer when the question no longer stands.

# The topic of the question before another agent's first use. Its `data` has that agent's `roles`.
AGENT_CONSENT = "external_agent"


class Choice(Data, frozen=True):
    id: str
    label: str
    key: str = ""
    text_prompt: str = ""  # When set, the user may add words, and this asks for them.
    initial_text: str = ""  # The words that the user starts from.
    changes_mode: bool = False  # Only the user at their own terminal or page may take it.


SEEN = Choice("seen", "seen", "y")  # The only choice of a notice.


class Answer(Data, frozen=True):
    choice: str
    text: str = ""


class InboxItem(Data, frozen=True):
    """A question that waits for an answer. `topic` and `data` belong to the feature that opened
    it.
    """

    kind: ItemKind
    title: str
    detail: str = ""
    syntax: Literal["text", "markdown", "diff", "bash"] = "text"
    reason: str = ""
    choices: tuple[Choice, ...] = ()
    multiple: bool = False  # Several choices may be taken; the answer joins their ids with commas.
    agent_id: str = ROOT
    task_id: str = ""
    topic: str = ""
    data: Json = field(default_factory=dict)
    blocking: bool = False  # An agent is waiting for the answer.
    id: str = field(default_factory=new_id)

    @property
    def explanation(self) -> str:
        """The reason for the question, as a whole sentence."""
        is_clause = self.reason and not self.reason.endswith(".")
        return f"Asked because {self.reason}." if is_clause else self.reason
