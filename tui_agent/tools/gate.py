"""The gate, which every tool call passes: validate, hooks, rules, ask, run, record."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tui_agent.domain.access import Scope
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.base import Json, new_id
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.agent import ToolFinished, ToolStarted
from tui_agent.domain.messages import ToolCall, ToolResult, ToolStatus
from tui_agent.domain.signals import ToolOutput
from tui_agent.domain.text import one_line
from tui_agent.permissions.policy import Policy
from tui_agent.store.journal import Journal
from tui_agent.tools.approval import Approver, NotPermitted
from tui_agent.tools.contract import (
    Action,
    CallOrigin,
    Context,
    CutShort,
    Output,
    PendingFiles,
    Tool,
)
from tui_agent.tools.hooks import CallHooks
from tui_agent.tools.reply_edits import ReplyEdits, Request
from tui_agent.tools.toolbox import Toolbox

Deferral = Callable[[], Awaitable[None]]

_logger = logging.getLogger(__name__)


class Gate:
    def __init__(self, journal: Journal, policy: Policy, approver: Approver) -> None:
        self.toolbox = Toolbox()
        self.hooks: list[CallHooks] = []
        self._journal = journal
        self._policy = policy
        self._approver = approver

    async def run_calls(self, agent: AgentSpec, calls: Sequence[ToolCall]) -> bool:
        """Run a reply's calls and record each result. True when one of them ends the turn."""
        # A lone call has no neighbour to run with.
        tools, reply = self.toolbox.offered_to(agent) if calls[1:] else [], ReplyEdits(calls)
        kinds = {tool.name: (tool.parallel, tool.batched) for tool in tools}
        for (parallel, batched), run in groupby(calls, lambda c: kinds.get(c.name, (False, False))):
            for group in [list(run)] if parallel or batched else [[call] for call in run]:
                if any(await self._run_together(agent, group, reply, in_order=batched)):
                    return True
        return False

    async def perform(
        self,
        agent: AgentSpec,
        scope: Scope,
        tool: str,
        arguments: Json,
        origin: CallOrigin | None = None,
    ) -> Output:
        """Make a call for the runtime, under the same rules. It joins no conversation.

        The tool and the hooks find `origin` in their `Context`.
        """
        call = ToolCall(f"runtime_{new_id()}", tool, arguments)
        context = self._context(agent, scope, call, origin or CallOrigin())
        return await self._check_and_run(self.toolbox[tool], call, context, ReplyEdits())

    async def permit(self, agent: AgentSpec, call: ToolCall, action: Action) -> None:
        """Refuse a call that another program asks to make, unless the hooks and rules allow it."""
        context = self._context(agent, scope_of(agent), call)
        for hook in self.hooks:
            if await hook.before_call(call, context) != call:
                raise Refusal("A hook changed this call, but it can only run as it was written.")
        await self._require_permission(call, action, context, ReplyEdits())

    async def _run_together(
        self, agent: AgentSpec, calls: Sequence[ToolCall], reply: ReplyEdits, *, in_order: bool
    ) -> list[bool]:
        """With `in_order`, a call starts only when the one before has ended or been deferred."""
        running: list[asyncio.Future[bool]] = []
        may_go_on, all_started = asyncio.Event(), asyncio.Event()

        async def defer() -> None:
            may_go_on.set()
            await all_started.wait()

        try:
            for call in calls:
                running.append(asyncio.ensure_future(self._run(agent, call, reply, defer)))
                if in_order:
                    running[-1].add_done_callback(lambda _: may_go_on.set())
                    await may_go_on.wait()
                    may_go_on.clear()
            all_started.set()
            return await asyncio.gather(*running)
        finally:
            for each in () if all_started.is_set() else running:
                each.cancel()
            await asyncio.wait(running)  # An interrupt returns only when every call has stopped.

    async def _run(
        self, agent: AgentSpec, call: ToolCall, reply: ReplyEdits, defer: Deferral
    ) -> bool:
        status: ToolStatus = "error"
        missing_rules: tuple[str, ...] = ()
        try:
            tool = self.toolbox.find(call.name, agent)
            output = await self._check_and_run(
                tool, call, self._context(agent, scope_of(agent), call), reply, defer
            )
            status = "error" if output.failed else "ok"
        except CutShort as partial:
            result = ToolResult(
                call.id,
                str(partial),
                "interrupted",
                summary="interrupted",
                for_model=(partial.heading,),
            )
            await self._journal.record(ToolFinished(agent.id, result))
            raise asyncio.CancelledError from None
        except NotPermitted as refusal:
            output, status = (
                Output(str(refusal), refusal.status, for_model=refusal.for_model),
                refusal.status,
            )
            missing_rules = refusal.missing_rules
        except (Refusal, OSError) as refusal:
            for_model = refusal.for_model if isinstance(refusal, Refusal) else ()
            output = Output(str(refusal), one_line(str(refusal)), for_model=for_model)
        except Exception as error:
            _logger.exception("The tool %s failed", call.name)
            output = Output(f"The tool failed unexpectedly: {error!r}", "failed")
        text = output.text or "(no output)"
        result = ToolResult(
            call.id,
            text,
            status,
            output.media,
            output.summary,
            output.diff,
            output.exit_status,
            output.timed_out,
            output.has_remark,
            output.for_model,
            output.blocked_by_sandbox,
        )
        await self._journal.record(ToolFinished(agent.id, result, missing_rules))
        return output.ends_turn

    async def _check_and_run(
        self,
        tool: Tool[Any],
        call: ToolCall,
        context: Context,
        reply: ReplyEdits,
        defer: Deferral | None = None,
    ) -> Output:
        if call.defect:
            raise Refusal(f"Not run. {call.defect}")
        arguments, written = tool.parse(call.input), call
        for hook in self.hooks:
            call = await hook.before_call(call, context)
        action = await tool.prepare(
            arguments if call is written else tool.parse(call.input), context
        )
        await self._require_permission(call, action, context, reply)
        for hook in self.hooks:
            await hook.before_run(call, context, action)
        if not context.by_runtime:
            await self._journal.record(ToolStarted(context.agent.id, call.id))
        if defer and action.deferred:
            await defer()
        origin = context.origin
        output = own = await (origin.run(action, context) if origin else action.run())
        for hook in self.hooks:
            output = await hook.after_call(call, context, output)
        if output.text == own.text:
            return output
        added = (output.text[len(own.text) :],) if output.text.startswith(own.text) else ()
        return replace(output, has_remark=True, for_model=(*added, *output.for_model))

    async def _require_permission(
        self, call: ToolCall, action: Action, context: Context, reply: ReplyEdits
    ) -> None:
        state = self._journal.state
        judge = partial(self._policy.judge, call.name, action.needs, context.scope, state.mode)
        slow = self._policy.lists_files(action.needs)
        decision = await asyncio.to_thread(judge) if slow else judge()
        if decision.verdict == "ask" and context.origin and context.origin.approved:
            decision = replace(decision, verdict="allow", reason="the user asked for it")
        for hook in self.hooks:
            if decision.verdict != "deny":
                decision = await hook.decide(call, context, decision)
        context.grant = decision.grant
        if context.origin and decision.verdict == "ask":
            await context.origin.before_asking()
        request = Request(call, action, decision)
        later_edits = partial(self._later_edits, request, context, reply)
        await self._approver.require(request, context, reply, later_edits)

    async def _later_edits(
        self, first: Request, context: Context, reply: ReplyEdits
    ) -> list[Request]:
        """The edits that follow this one in its reply, and that would ask for the same reason."""
        pending: PendingFiles = {}

        async def preview(call: ToolCall) -> Request | None:
            with suppress(Refusal, OSError):  # The call reports its own failure when it runs.
                tool = self.toolbox.find(call.name, context.agent)
                if action := await tool.preview(tool.parse(call.input), context, pending):
                    mode = self._journal.state.mode
                    decision = self._policy.judge(tool.name, action.needs, context.scope, mode)
                    return Request(call, action, decision)
            return None

        calls = [call for call in reply.after(first.call) if not call.defect]
        if not calls or not await preview(first.call):
            return []
        later = [request for call in calls if (request := await preview(call))]
        asked = ("ask", first.decision.reason)
        return [each for each in later if (each.decision.verdict, each.decision.reason) == asked]

    def _context(
        self, agent: AgentSpec, scope: Scope, call: ToolCall, origin: CallOrigin | None = None
    ) -> Context:
        def show_output(text: str) -> None:
            self._journal.signal(ToolOutput(agent.id, call.id, text))
            if origin:
                origin.add_output(text)

        return Context(
            agent,
            scope,
            call.id,
            show_output=show_output,
            may_read=lambda path: self._policy.may_read(path, scope, self._journal.state.mode),
            origin=origin,
        )


def scope_of(agent: AgentSpec) -> Scope:
    own, place = agent.session_worktree, (Path(agent.workspace), Path(agent.cwd))
    return Scope(*place, agent.kind == "task" or own, agent.role.read_only, session_worktree=own)
