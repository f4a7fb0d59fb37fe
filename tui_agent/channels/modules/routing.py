"""Routes answers, tool calls and notices of dropped events to the right module."""

from collections.abc import Callable

from tui_agent.channels.conversation import Conversation, Turn, waiting_notice
from tui_agent.channels.modules.justclaw_format import tool_call
from tui_agent.channels.modules.log import ModuleLog
from tui_agent.channels.modules.supervisor import Supervisor
from tui_agent.domain.agents import ROOT, Origin
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Event
from tui_agent.domain.events.agent import ReplyReceived, ToolFinished, TurnStarted
from tui_agent.domain.events.session import InboxItemOpened
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.text import one_line
from tui_agent.runtime.channel_state import ChannelState
from tui_agent.runtime.session import Session


class ModuleRouter:
    """Sends to daemons, and remembers the last replyable one that spoke."""

    def __init__(self, supervisor: Supervisor, store: ChannelState) -> None:
        self.supervisor, self._store = supervisor, store

    @property
    def replyable(self) -> list[str]:
        daemons = self.supervisor.daemons.items()
        return [name for name, each in daemons if each.manifest.replyable and each.connection]

    def target_for(self, origin: Origin | None) -> str:
        source = origin.source if origin else ""
        daemon = self.supervisor.daemons.get(source)
        return source if daemon and daemon.manifest.replyable else self._store.get("target", source)

    async def remember(self, source: str) -> None:
        if self._store.get("target") != source:
            await self._store.put("target", source)

    def send(self, module: str, params: Json) -> None:
        if (daemon := self.supervisor.daemons.get(module)) and daemon.connection:
            daemon.connection.notify(params)

    def message(self, module: str, text: str) -> None:
        if module in self.replyable and text.strip():
            self.send(module, {"type": "message.send.v1", "text": text})

    def dropped(self, origin: Origin, reason: str) -> None:
        ModuleLog(origin.source).note(f"An event was dropped. {one_line(reason, 300)}")
        notice = {"type": "event.dropped.v1", "source": origin.source, "reason": reason}
        self.send(origin.source, notice | origin.data)


class ModuleConversation(Conversation):
    def __init__(
        self,
        session: Session,
        store: ChannelState,
        router: ModuleRouter,
        say: Callable[[str], None],
    ) -> None:
        super().__init__(session, store)
        self._router, self._say = router, say
        self._calls: dict[str, ToolCall] = {}
        # An event may come before its module has declared its tools.
        self.link.before_each_turn(router.supervisor.started)

    @property
    def target(self) -> str:
        return self.turn.target or self._router.target_for(self.turn.origin)

    def route(self, module: str, text: str) -> None:
        if module == self.target:
            raise Refusal(f"Your answer goes to {module} already. Just write it.")
        if module not in self._router.replyable:
            names = ", ".join(self._router.replyable) or "none"
            raise Refusal(
                f"{module!r} is no running module that takes messages. Those are: {names}."
            )
        self._router.message(module, text)
        self.turn.target = module

    def on_event(self, event: Event) -> None:
        match event:
            case TurnStarted(agent_id=agent) if agent == ROOT:
                self._calls.clear()
            case ReplyReceived(agent_id=agent) if agent == ROOT:
                self._calls |= {call.id: call for call in event.message.calls}
            case ToolFinished(agent_id=agent, result=result) if agent == ROOT:
                if call := self._calls.pop(result.call_id, None):
                    self._router.send(self.target, tool_call(call, result, self.link.cwd))
            case InboxItemOpened(item=item) if item.blocking:
                # A module may not answer: one that the agent wrote would grant it anything.
                text = waiting_notice(item)
                self._router.message(self.target, text)
                self._say(text)

    async def on_turn_finished(self, turn: Turn) -> None:
        await self._router.supervisor.started()
        self._router.message(turn.target or self._router.target_for(turn.origin), turn.answer)
        if turn.problem and turn.origin:
            self._router.dropped(turn.origin, turn.problem)
