"""The handlers for prompts, interrupts and answers to inbox items."""

import asyncio

from msgspec.structs import replace

from tui_agent.domain.agents import ROOT, Input
from tui_agent.domain.base import new_id
from tui_agent.domain.commands.session import AnswerItem, Interrupt, Prompt, ResumeWork
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import InputQueued, InputWithdrawn
from tui_agent.domain.events.session import SessionAttended, SessionRenamed
from tui_agent.domain.messages import UserMessage
from tui_agent.domain.text import one_line
from tui_agent.files.images import fit_media
from tui_agent.session.context import SessionContext


def add_conversation_commands(session: SessionContext) -> None:
    state, agents = session.state, session.agents

    async def prompt(command: Prompt) -> None:
        if not command.text.strip():
            raise Refusal("The prompt is empty.")
        role = state.agent(command.agent_id).spec.role
        if not (role.agent or role.model):
            session.runtime.models.provider(state.model)
        title, input_id = one_line(command.text, 60), command.input_id or new_id()
        if command.media:
            command = replace(command, media=await asyncio.to_thread(fit_media, command.media))
        command = await session.filter_prompt(command)
        message = UserMessage(command.text, media=command.media)
        queued = Input(message, command.delivery, input_id, command.origin)
        events: list[Event] = [] if state.title else [SessionRenamed(title)]
        if state.print_run and session.inbox.attended:
            events.append(SessionAttended())
        record = session.journal.record_incoming if command.origin else session.journal.record
        await record(*events, InputQueued(command.agent_id, queued))

    async def interrupt(command: Interrupt) -> list[str]:
        chosen = [state.agent(command.agent_id)] if command.agent_id else [*state.agents.values()]
        await asyncio.gather(*(agents.interrupt(agent.spec.id) for agent in chosen))
        unsent = [
            (agent.spec.id, queued)
            for agent in chosen
            for queued in agent.queue.values()
            if queued.message.source == "user" and queued.delivery != "note"
        ]
        await session.journal.record(*(InputWithdrawn(owner, each.id) for owner, each in unsent))
        return [queued.message.text for _, queued in unsent]

    async def resume_work(_: ResumeWork) -> None:
        if not state.model:
            return  # Only the children can work, and they resume by themselves.
        if state.root.outcome not in (None, "done") and not state.root.wants_turn:
            await agents.tell(
                ROOT, "Your last turn did not finish. Carry on from where it stopped."
            )
        agents.wake(ROOT)

    session.router.on(Prompt, prompt)
    session.router.on(Interrupt, interrupt)
    session.router.on(ResumeWork, resume_work)
    session.router.on(AnswerItem, lambda given: session.inbox.answer(given.item_id, given.answer))
