"""The interface of a tool. It describes what a call would do, and the gate runs it if allowed."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from tui_agent.config.resources import prompt
from tui_agent.domain.access import Grant, Need, Scope
from tui_agent.domain.agents import AgentKind, AgentSpec
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import Media, ToolSpec
from tui_agent.files.lookup import find_path
from tui_agent.files.reading import Version
from tui_agent.tools.arguments import read_arguments, schema_of

Arguments = TypeVar("Arguments")
PendingFiles = dict[Path, Version | None]  # What files will hold once earlier calls have run.

EVERY_AGENT: frozenset[AgentKind] = frozenset({"root", "subagent", "task"})
ROOT_ONLY: frozenset[AgentKind] = frozenset({"root"})


class CallOrigin:
    """Marks a call that the runtime makes, not a model. A subclass says on whose behalf."""

    approved = False  # The user asked for this very call, so only a denial or a hook stops it.

    async def before_asking(self) -> None:
        """Hear that the call must now wait for the user's answer."""

    async def run(self, action: "Action", context: "Context") -> "Output":
        """Run the call, once it is permitted."""
        return await action.run()

    def add_output(self, text: str) -> None:
        """Take a piece of the call's output, as it arrives."""


class Context(Struct):
    """Where a call is made, and by whom. `origin` is None for a model's own call."""

    agent: AgentSpec
    scope: Scope
    call_id: str
    show_output: Callable[[str], None]
    may_read: Callable[[Path], bool]
    origin: CallOrigin | None = None
    # How far a command may reach. The gate sets it once it has judged the call.
    grant: Grant = Grant(writes=False, network=False)

    @property
    def by_runtime(self) -> bool:
        """No model made this call, so none will come back for what it leaves running."""
        return self.origin is not None

    def path(self, written: str) -> Path:
        try:
            path = find_path(self.scope.cwd, written)
            path.resolve()
        except (RuntimeError, ValueError) as error:  # A NUL, an unknown user or a loop of links.
            raise Refusal(f"{written!r} is no usable path: {error}") from None
        return path

    def shown(self, path: Path) -> str:
        inside = path.is_relative_to(self.scope.cwd)
        return str(path.relative_to(self.scope.cwd) if inside else path)


class Output(Struct, frozen=True):
    """What a call produced: `text` and `media` for the model, `summary` and `diff` for the screen.

    A tool that cannot do its job raises `Refusal` instead.
    """

    text: str
    summary: str = ""
    diff: str = ""
    media: tuple[Media, ...] = ()
    failed: bool = False
    ends_turn: bool = False
    exit_status: int | None = None  # Of a command that ran to its end, so None after a timeout.
    timed_out: bool = False
    blocked_by_sandbox: bool = False  # The text names the sandbox as the cause of the failure.
    has_remark: bool = False  # The text holds a warning or advice, beside the result itself.
    for_model: tuple[str, ...] = ()  # The passages of the text that the transcript leaves out.


class CutShort(asyncio.CancelledError):
    """Raised in place of an interrupt by a tool that has output to keep. Its text is the result."""

    heading = "Interrupted while it ran. Its output so far:\n"


class Action(Struct, frozen=True):
    """A call that is ready to run. `title` completes "the agent wants to"."""

    run: Callable[[], Awaitable[Output]]
    needs: tuple[Need, ...] = ()
    title: str = ""
    preview: str = ""
    syntax: Literal["text", "markdown", "diff", "bash"] = "text"
    task_id: str = ""
    on_yes: Callable[[], Awaitable[None]] | None = None  # When the user, not a rule, allows it.
    deferred: bool = False  # For a `batched` tool: it runs once the whole batch is permitted.


class Tool(ABC, Generic[Arguments]):
    """Something that a model can call. It is described by `prompts/NAME.md` beside its module."""

    name: str
    arguments: type[Arguments]
    audience: frozenset[AgentKind] = EVERY_AGENT
    parallel = False  # Its calls may run beside their neighbours in the same reply.
    batched = False  # Its calls are taken in order, but their actions may be `deferred`.
    aliases: Mapping[str, str] = MappingProxyType({})  # Argument names that other tools taught.

    @cached_property
    def spec(self) -> ToolSpec:
        description = prompt(type(self).__module__, self.name)
        return ToolSpec(self.name, description, schema_of(self.arguments))

    def is_available(self, agent: AgentSpec) -> bool:
        """Whether the tool can work for this agent now. If not, the agent is not offered it."""
        return True

    def parse(self, raw: Json) -> Arguments:
        return read_arguments(raw, self.arguments, self.spec.schema, self.aliases)

    @abstractmethod
    async def prepare(self, arguments: Arguments, context: Context) -> Action:
        """Check the call and describe it, changing nothing."""

    async def preview(
        self, arguments: Arguments, context: Context, pending: PendingFiles
    ) -> Action | None:
        """Describe an edit as if the `pending` files were written, and add its result to them.

        The action is only for showing. A tool that edits no file returns None.
        """
        return None


class SessionTool(Tool[Arguments]):
    """A tool that touches nothing outside the session, and so needs no permission."""

    async def prepare(self, arguments: Arguments, context: Context) -> Action:
        return Action(lambda: self.run(arguments, context))

    @abstractmethod
    async def run(self, arguments: Arguments, context: Context) -> Output: ...
