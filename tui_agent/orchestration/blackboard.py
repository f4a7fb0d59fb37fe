"""Posting to the blackboard, and waking those whom a post addresses."""

import re
from collections.abc import Iterator, Sequence

from tui_agent.agent.crew import told
from tui_agent.domain.agents import ROOT
from tui_agent.domain.board import USER, Post, PostKind
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.plan import BoardRead, PostAdded
from tui_agent.domain.state import SessionState
from tui_agent.store.journal import Journal

_MENTION = re.compile(r"(?<![\w.])@(\w[\w-]*)")


class Blackboard:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def post(
        self,
        author: str,
        kind: PostKind,
        message: str,
        reply_to: int | None = None,
        task_ids: Sequence[str] = (),
        attachments: tuple[str, ...] = (),
    ) -> Post:
        made: list[Post] = []

        def decision(state: SessionState) -> Iterator[Event]:
            plan, posts = state.require_plan(), state.board.posts
            if not message.strip():
                raise Refusal("The message is empty.")
            if reply_to is not None and not 1 <= reply_to <= len(posts):
                raise Refusal(f"There is no post {reply_to} to reply to.")
            known = {ROOT, USER, *(task.id for task in plan.tasks)}
            to = [plan.task(task_id).id for task_id in task_ids]
            to += [name for name in _MENTION.findall(message) if name in known]
            to += [posts[reply_to - 1].author] if reply_to else []
            addressed = tuple(name for name in dict.fromkeys(to) if name != author)
            step_id = (plan.active_step or plan.steps[-1]).id
            made.append(
                Post(
                    len(posts) + 1, author, kind, message, step_id, reply_to, addressed, attachments
                )
            )
            yield PostAdded(made[0])
            yield from _wake_ups(state, made[0])

        await self._journal.decide(decision)
        return made[0]

    async def read(self, reader: str) -> list[Post]:
        board = self._journal.state.board
        unread, up_to = board.unread(reader), len(board.posts)
        if unread:
            await self._journal.record(BoardRead(reader, up_to))
        return unread


def _wake_ups(state: SessionState, post: Post) -> Iterator[Event]:
    news = f"{post.author} has posted to you on the blackboard. Read it with board_read."
    if post.author != ROOT and (
        ROOT in post.to or (post.kind in ("blocker", "help") and not post.to)
    ):
        yield told(ROOT, news)
    for task in state.require_plan().tasks:
        if task.id in post.to and task.agent_id in state.agents:
            yield told(task.agent_id, news, "steer" if task.status == "running" else "note")
