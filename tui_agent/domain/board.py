"""The blackboard on which the root, its children and the user leave each other messages."""

from typing import Literal

from tui_agent.domain.base import Data

USER = "user"

PostKind = Literal["info", "risk", "blocker", "decision", "help"]


class Post(Data, frozen=True):
    """A participant is `user`, `root` or a task's id. `to` holds those whom it addresses."""

    id: int
    author: str
    kind: PostKind
    message: str
    step_id: str = ""
    reply_to: int | None = None
    to: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()


class Board:
    def __init__(self) -> None:
        self.posts: list[Post] = []
        self.cursors: dict[str, int] = {}

    def unread(self, reader: str) -> list[Post]:
        seen = self.cursors.get(reader, 0)
        return [post for post in self.posts[seen:] if post.author != reader]
