"""Commands with which the user decides on a report and merges it."""

from typing import Literal

from tui_agent.domain.base import Data
from tui_agent.domain.commands import Command
from tui_agent.domain.tasks import Task

ReviewDecision = Literal["approve", "reject", "dismiss"]


class ReviewTask(Command[Task], frozen=True):
    """Approve or reject a task's report.

    `tree` approves a selection of its changes, and `feedback` then says what was left.
    """

    task_id: str
    decision: ReviewDecision
    feedback: str = ""
    tree: str = ""


class Resolution(Data, frozen=True):
    """The user's resolution of one conflicting file.

    `content` is the resolved file, for `use="edit"`.
    """

    path: str
    use: Literal["main", "child", "edit"]
    content: bytes = b""


class MergeTask(Command[Task], frozen=True):
    """Merge an approved task. The returned task is `merged`, or `conflict` with nothing changed."""

    task_id: str
    resolutions: tuple[Resolution, ...] = ()
    unverified: bool = False  # Merge although `verify` fails on the result.


class UndoMerge(Command[Task], frozen=True):
    task_id: str


class HoldReport(Command[None], frozen=True):
    """Say which report the user has open, if any: the root may not decide that one.

    `holder` tells apart the surfaces that are open at once, each of which holds its own report.
    """

    task_id: str | None
    holder: str = ""
