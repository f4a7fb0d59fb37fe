"""What happens in a session, as whole lines: nothing is redrawn, coloured or streamed."""

from collections.abc import Iterator

from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.agent import ReplyReceived, ToolFinished, TurnEnded
from tui_agent.domain.events.plan import PostAdded, TaskChanged
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.inbox import Answer, Choice, InboxItem
from tui_agent.domain.markup import without_markup
from tui_agent.domain.signals import Notice, Retrying, Signal
from tui_agent.domain.state import SessionState
from tui_agent.domain.text import one_line

_SPELLED_OUT = {"yes": "y", "no": "n"}


class Narrator:
    def __init__(self, state: SessionState) -> None:
        self._statuses = {task.id: task.status for task in state.tasks}

    def tell(self, update: Record | Signal) -> Iterator[str]:
        match update:
            case Record():
                yield from _of_the_root(update.event)
                yield from self._of_shared_work(update.event)
            case Retrying():
                yield f"{update.reason} Trying again."
            case Notice():
                yield update.text

    def _of_shared_work(self, event: Event) -> Iterator[str]:
        match event:
            case TaskChanged(task=task) if self._statuses.get(task.id) != task.status:
                self._statuses[task.id] = task.status
                yield f"Task {task.id}: {task.status}."
            case PostAdded(post=post):
                yield f"Blackboard, {post.author}: {one_line(post.message, 300)}"
            case InboxItemOpened(item=item) if not item.blocking:
                to_review = item.task_id and not item.choices
                next_step = f"/review {item.task_id}" if to_review else "/inbox"
                yield f"Inbox: {item.title}. See {next_step}"


def _of_the_root(event: Event) -> Iterator[str]:
    if getattr(event, "agent_id", None) != ROOT:
        return
    match event:
        case ReplyReceived(message=message):
            if message.text:
                yield f"Agent: {message.text}"
            yield from (f"Tool: {call.name} {call.subject}".rstrip() for call in message.calls)
        case ToolFinished(result=result) if result.is_error:
            yield f"Tool {result.status}: {one_line(result.text, 300)}"
        case TurnEnded(outcome="failed" | "limit"):
            yield f"Stopped: {event.detail} /retry carries on."
        case TurnEnded(outcome="interrupted"):
            yield "Interrupted."


def describe(item: InboxItem) -> str:
    detail = without_markup(item.detail) if item.syntax == "markdown" else item.detail.rstrip()
    lines = [f"{item.kind.capitalize()}: {item.title}", detail, item.explanation]
    return "\n".join(filter(None, [*lines, _offer(item)]))


def read_answer(item: InboxItem, line: str) -> Answer:
    """A choice and then any words that it takes. A question also takes words alone."""
    first, _, words = line.strip().partition(" ")
    names = first.split(",") if item.multiple else [first]
    chosen = [choice for name in names if (choice := _named(item, name))]
    if len(chosen) == len(names) and (not words or any(each.text_prompt for each in chosen)):
        return Answer(",".join(each.id for each in chosen), words.strip())
    own_words = [choice for choice in item.choices if choice.text_prompt]
    if item.kind == "question" and item.blocking and own_words:
        return Answer(own_words[0].id, line.strip())
    raise Refusal(f"That is none of the choices, and was not sent.\n{_offer(item)}")


def _named(item: InboxItem, name: str) -> Choice | None:
    name = _SPELLED_OUT.get(name.lower(), name)
    return next((each for each in item.choices if name and name in (each.key, each.id)), None)


def _offer(item: InboxItem) -> str:
    lines = [
        f"  {each.key or each.id}: {each.label}{', and any words' if each.text_prompt else ''}"
        for each in item.choices
    ]
    return "\n".join([*lines, "  Join several with commas."] if item.multiple else lines)
