"""Listing and running slash commands, and those that steer the session and its inbox."""

from tui_agent.domain.commands.session import AnswerItem, Interrupt, ResumeWork
from tui_agent.domain.commands.slash import (
    ListSlashCommands,
    RunSlashCommand,
    SlashInfo,
    SlashReply,
    help_text,
)
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox_text import describe_item, parse_answer
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.session.context import SessionContext


def add_slash_commands(session: SessionContext) -> None:
    slash, router, state = session.slash, session.router, session.state

    async def listed(command: ListSlashCommands) -> list[SlashInfo]:
        return slash.listed(command.sender)

    async def show_help(_: str) -> SlashReply:
        return SlashReply.verbatim(help_text(slash.listed()))

    async def stop(_: str) -> SlashReply:
        unsent = await router.send(Interrupt(None))
        return SlashReply.verbatim("\n".join(f"Not sent: {text}" for text in unsent))

    async def retry(_: str) -> SlashReply:
        await router.send(ResumeWork())
        return SlashReply()

    async def inbox(_: str) -> SlashReply:
        items = [f"Item {item.id[:4]}. {describe_item(item)}" for item in state.inbox.values()]
        return SlashReply.verbatim("\n\n".join(items)) if items else SlashReply("Nothing waits.")

    async def answer(arguments: str) -> SlashReply:
        prefix, choice = split_first_word(arguments)
        items = [item for item in state.inbox.values() if item.id.startswith(prefix)]
        if len(items) != 1 or not choice:
            raise Refusal("Give an item's id from /inbox and a choice, as in /answer 3f2a y")
        await router.send(AnswerItem(items[0].id, parse_answer(items[0], choice)))
        return SlashReply("Answered.")

    router.on(ListSlashCommands, listed)
    router.on(RunSlashCommand, lambda command: slash.run(command.line))
    slash.add("help", "List the commands", show_help)
    slash.add("stop", "Interrupt every agent", stop)
    slash.add("retry", "Carry on with a turn that did not finish", retry)
    slash.add("inbox", "Show what waits for a decision", inbox)
    slash.add("answer", "Answer an item of the inbox", answer, "ITEM CHOICE [WORDS]")
