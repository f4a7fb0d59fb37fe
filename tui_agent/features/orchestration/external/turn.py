"""One turn of a child that is another program.

The agent works on a prompt without waiting for us, so a round ends whenever a call has ended and
only commands are left. The loop's hooks then run as they do before a model request. ACP cannot add
to a running prompt, so new input is delivered by cancelling that prompt and sending another.
"""

import asyncio
from contextlib import suppress

from acp import schema

from tui_agent.agent.history import settle_open_calls
from tui_agent.agent.rounds import RoundEnd
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.cancellation import uninterrupted
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import ToolCall, ToolResult, Usage
from tui_agent.features.orchestration.external.boundary import Boundary
from tui_agent.features.orchestration.external.connection import (
    AgentConnection,
    AgentFailure,
    PermissionRequest,
    PromptEnded,
    ToolRequest,
)
from tui_agent.features.orchestration.external.conversation import Conversation
from tui_agent.features.orchestration.external.placement import current_scope, rival_workspaces
from tui_agent.features.orchestration.external.recorder import Recorder
from tui_agent.session.context import SessionContext
from tui_agent.tools.approval import NotPermitted

# An agent that ends its prompt itself saves its conversation whole, and sends its cost.
CLOSING_SECONDS = 15
CANCEL_SECONDS = 3
_NOT_RUN = "Not run: your turn is ending."


class ExternalTurn:
    def __init__(
        self,
        session: SessionContext,
        agent: AgentState,
        boundary: Boundary,
        conversation: Conversation,
    ) -> None:
        self._session, self._agent = session, agent
        self._boundary, self._conversation = boundary, conversation
        self._tools = {tool.name: tool.spec for tool in session.gate.toolbox.offered_to(agent.spec)}
        self._recorder = Recorder(session.journal, agent, self._tools)
        self._connection: AgentConnection | None = None
        self._scope = current_scope(session.state, agent.spec)
        self._prompting = False

    async def run_round(self) -> RoundEnd:
        connection = await self._deliver_input()
        while True:
            match incoming := await connection.incoming.get():
                case schema.SessionNotification():
                    call_ended = await self._recorder.add(incoming)
                case PermissionRequest():
                    call_ended = await self._judge(incoming, connection)
                case ToolRequest():
                    if end := await self._serve(incoming):
                        return end
                    call_ended = True
                case PromptEnded():
                    return await self._finish(incoming)
                case AgentFailure():
                    self._prompting = False
                    raise incoming
            # Codex keeps a command such as a server open, and works on beside it.
            if call_ended and all(each.name == "bash" for each in self._agent.open_calls.values()):
                return "working"

    async def stop(self) -> None:
        """End the agent's whole process tree, and store what it had said."""
        await uninterrupted(self._stop())

    async def _stop(self) -> None:
        try:
            await self._cancel_prompt()
        finally:
            connection, self._connection, self._prompting = self._connection, None, False
            if connection:
                await connection.close()
        await self._end_prompt(PromptEnded("aborted", Usage()))

    async def _deliver_input(self) -> AgentConnection:
        scope = current_scope(self._session.state, self._agent.spec)
        interrupted = self._prompting and (self._conversation.has_news or scope != self._scope)
        if interrupted:
            await self._cancel_prompt()
        if scope != self._scope or (interrupted and self._prompting):
            await self.stop()  # It needs another sandbox, or it has ignored the cancellation.
        self._scope = scope
        connection = self._connection or await self._start(self._conversation.id)
        if not self._prompting:
            connection.prompt(self._conversation.take_news(interrupted=interrupted))
            self._prompting = True
        return connection

    async def _start(self, earlier_id: str) -> AgentConnection:
        spec, conversation = self._agent.spec, self._conversation
        launch = self._boundary.launch(self._scope, rival_workspaces(self._session.state, spec))
        try:
            connection = AgentConnection(self._boundary.agent, launch, [*self._tools.values()])
        except OSError as error:
            raise Refusal(f"{self._boundary.agent.title} cannot be started: {error}.") from None
        self._connection = connection
        try:
            resumed = await connection.open(earlier_id, spec.role.model)
        except AgentFailure:
            if not connection.is_resuming:
                raise
            # Vibe, for one, can hang on a conversation that was killed during a command.
            await self.stop()
            return await self._start("")
        if resumed:
            await conversation.note_resumed()
        else:
            await conversation.begin(connection.conversation_id)
        self._recorder.begin_process(conversation.cost)
        return connection

    async def _finish(self, ended: PromptEnded) -> RoundEnd:
        await self._end_prompt(ended)
        if ended.stop_reason == "refusal":
            title = self._boundary.agent.title
            raise Refusal(f"{title} declined to go on. Reword the task, or give it another role.")
        return "working" if self._conversation.has_news else "finished"

    async def _end_prompt(self, ended: PromptEnded) -> None:
        self._prompting = False
        await self._session.journal.decide(lambda _: settle_open_calls(self._agent))
        await self._recorder.end_prompt(*ended)

    async def _judge(self, request: PermissionRequest, connection: AgentConnection) -> bool:
        """Answer a permission request by our rules. Return true if that ends the call."""
        call, allowed = self._recorder.describe(request.call), None
        try:
            if call.is_to(self._tools):
                allowed = True
                return False
            await self._recorder.show(call)
            asking = asyncio.create_task(
                self._session.gate.permit(self._agent.spec, call.as_call(), call.as_action())
            )
            if not await _before_prompt_ends(asking, connection):
                return False
            allowed = True
            await self._recorder.start(call)
            return False
        except Refusal as refusal:
            allowed = False
            denial = refusal if isinstance(refusal, NotPermitted) else NotPermitted("denied", "")
            # The protocol's answer has no room for the reason.
            self._conversation.add_result(call.as_call(), str(refusal))
            result = ToolResult(call.id, str(refusal), denial.status, summary=denial.status)
            return await self._recorder.finish(result, denial.missing_rules)
        finally:
            request.answer.set_result(allowed)

    async def _serve(self, request: ToolRequest) -> RoundEnd | None:
        """Run one of our tools for the agent. Return how the round ends, if this ends it."""
        call, answer = request
        if call.name != "report":
            result, ends_turn = await self._run(call)
            answer.set_result(result)
            if ends_turn:
                await self._wait_for_end(CLOSING_SECONDS)
            return "ended" if ends_turn else None
        # A report takes a snapshot, so nothing of the agent's may still be running.
        answer.set_result(ToolResult(call.id, prompt(__name__, "report_received")))
        await self._wait_for_end(CLOSING_SECONDS)
        await self.stop()
        result, ends_turn = await self._run(call)
        self._conversation.add_result(call, result.text)
        return "ended" if ends_turn else "working"

    async def _run(self, call: ToolCall) -> tuple[ToolResult, bool]:
        await self._recorder.store_reply(call)
        ends_turn = await self._session.gate.run_calls(self._agent.spec, [call])
        results = (each for each in reversed(self._agent.history) if isinstance(each, ToolResult))
        return next(result for result in results if result.call_id == call.id), ends_turn

    async def _cancel_prompt(self) -> None:
        if self._connection and self._prompting:
            await self._connection.cancel()
            await self._wait_for_end(CANCEL_SECONDS, cancelled=True)

    async def _wait_for_end(self, seconds: float, *, cancelled: bool = False) -> None:
        """Go on recording until the prompt ends or the time is up, but run none of our tools."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._prompting and (connection := self._connection):
                    match incoming := await connection.incoming.get():
                        case schema.SessionNotification():
                            await self._recorder.add(incoming)
                        case PermissionRequest() if cancelled:
                            incoming.answer.set_result(None)
                        case PermissionRequest():
                            await self._judge(incoming, connection)
                        case ToolRequest(call, answer):
                            answer.set_result(ToolResult(call.id, _NOT_RUN, "error"))
                        case PromptEnded():
                            await self._end_prompt(incoming)
                        case AgentFailure():
                            await self._end_prompt(PromptEnded("aborted", Usage()))


async def _before_prompt_ends(asking: asyncio.Task[None], connection: AgentConnection) -> bool:
    """Wait for the answer to a question, which is withdrawn if the agent gives up or crashes."""
    ending = asyncio.create_task(connection.prompt_ended())
    try:
        await asyncio.wait([asking, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ending.cancel()
        asking.cancel()
        await asyncio.wait([asking])
    return not asking.cancelled() and asking.result() is None
