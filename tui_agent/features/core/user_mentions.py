"""Attaching the files and images that a prompt names. Each is read through the gate."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from tui_agent.agent.manager import runtime_message
from tui_agent.config.resources import prompt
from tui_agent.domain.base import Json
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.mentions import Mention, possible_mentions
from tui_agent.domain.signals import Notice
from tui_agent.files.lookup import find_path
from tui_agent.session.context import PromptFilter, SessionContext
from tui_agent.tools.contract import CallOrigin
from tui_agent.tools.gate import scope_of

MOST_FILES = 20


class _AttachedByUser(CallOrigin):
    approved = True


def attachment_origin(session: SessionContext, command: Prompt) -> CallOrigin | None:
    """The origin of the reads that a prompt's mentions cause. The user's own are not asked about.

    A skill's text, or what is piped to a script, may name things that the user never saw.
    """
    return _AttachedByUser() if command.typed and session.inbox.attended else None


def file_attacher(session: SessionContext) -> PromptFilter:
    def warn(text: str) -> None:
        session.journal.signal(Notice(text, "warning"))

    async def attach(command: Prompt) -> Prompt:
        if command.origin:  # In a chat, @name means a person.
            return command
        agent = session.state.agent(command.agent_id).spec
        mentions = await asyncio.to_thread(mentioned_files, command.text, Path(agent.cwd))
        if len(mentions) > MOST_FILES:
            warn(f"Only the first {MOST_FILES} of the files that you named are attached.")
        origin = attachment_origin(session, command)
        notes, media = [], command.media
        for mention in mentions[:MOST_FILES]:
            try:
                read = await session.gate.perform(
                    agent, scope_of(agent), "read_file", read_arguments(mention), origin
                )
            except (Refusal, OSError) as refusal:
                warn(f"{mention.path} is not attached. {refusal}")
                continue
            media += read.media
            if not read.media:
                note = prompt(__name__, "user_mention", path=mention.path, content=read.text)
                notes.append(runtime_message(agent.id, note, "note"))
        await session.journal.record(*notes)
        return replace(command, media=media)

    return attach


def mentioned_files(text: str, folder: Path) -> list[Mention]:
    """The files that a text mentions. A word such as a decorator or a handle names none."""

    def is_file(mention: Mention) -> bool:
        try:
            return find_path(folder, mention.path).is_file()
        except (OSError, RuntimeError, ValueError):  # It is too long, or names an unknown user.
            return False

    found = (next(filter(is_file, ways), None) for ways in possible_mentions(text))
    return list(dict.fromkeys(filter(None, found)))


def read_arguments(mention: Mention) -> Json:
    lines = {"offset": mention.first, "limit": mention.last - mention.first + 1}
    return {"path": mention.path, **(lines if mention.first else {})}
