"""The demo's repository and script, as read from the TOML files beside this module."""

from pathlib import Path

import msgspec

from tui_agent.domain.base import Data, Json


class Move(Data, frozen=True):
    """One reply. Each call is its arguments, with the tool's name under `tool`."""

    say: str
    calls: tuple[Json, ...] = ()


class Child(Data, frozen=True):
    """A child makes its `first` moves once, and then writes `files`, tests them and reports.

    `restores` are files to put back as the user wrote them. `answer` is its reply to a sibling's
    question, and the verdicts are what the root makes of its reports.
    """

    pause: float
    first: tuple[Move, ...]
    files: dict[str, str]
    summary: str
    verdict: str
    first_verdict: str = ""
    restores: tuple[str, ...] = ()
    answer: str = ""


class Story(Data, frozen=True):
    goal: str
    feedback: str
    lines: dict[str, str]
    opening: tuple[Move, ...]
    children: dict[str, Child]


class ProjectFiles(Data, frozen=True):
    committed: dict[str, str]
    uncommitted: dict[str, str]


_HERE = Path(__file__).parent
STORY = msgspec.toml.decode((_HERE / "story.toml").read_bytes(), type=Story)
PROJECT = msgspec.toml.decode((_HERE / "project.toml").read_bytes(), type=ProjectFiles)
