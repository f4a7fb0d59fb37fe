"""The blackboard on which the root, its children and the user leave each other messages."""

from typing import Literal

from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import Data

USER = "user"
EVERYONE = "all"
RESERVED_NAMES = (ROOT, USER, EVERYONE)

PostKind = Literal["info", "risk", "blocker", "decision", "help"]


class Post(Data, frozen=True):
    """A participant is `user`, `root`, a task's id or a teammate. `to` holds those addressed."""

    id: int
    author: str
    kind: PostKind
    message: str
    step_id: str = ""
    reply_to: int | None = None
    to: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    # The text of each attachment, if it has any: no reader shares the author's workspace.
    excerpts: tuple[str, ...] = ()


class Board:
    def __init__(self) -> None:
        self.posts: list[Post] = []
        self.cursors: dict[str, int] = {}

    def unread(self, reader: str, step_id: str = "") -> list[Post]:
        """Given a step, only what is on that step's board or addressed to the reader."""
        seen = self.cursors.get(reader, 0)
        return [
            post
            for post in self.posts[seen:]
            if post.author != reader and (step_id in ("", post.step_id) or reader in post.to)
        ]

    def waiting_for(self, reader: str) -> list[Post]:
        return [post for post in self.unread(reader) if reader in post.to]
