"""Keeping the ledger in step with a session, and warning of paths that others hold."""

import asyncio
import time

from msgspec.structs import replace

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.config.resources import prompt
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events import Record
from tui_agent.domain.events.plan import PlanRevised, TaskChanged
from tui_agent.domain.messages import ToolCall
from tui_agent.domain.signals import Notice, Signal
from tui_agent.features.handoff.session_claims import SessionClaims
from tui_agent.store.journal import Journal
from tui_agent.tools.contract import Context, Output
from tui_agent.tools.hooks import CallHooks
from tui_agent.tools.toolbox import Toolbox

RENEWAL_SECONDS = 60


class LedgerSync(CallHooks):
    """Copies a session's progress to the ledger in the background, so that no turn waits."""

    def __init__(
        self,
        session_claims: SessionClaims,
        journal: Journal,
        background: BackgroundTasks,
        toolbox: Toolbox,
    ) -> None:
        self._session_claims, self._journal, self._background = session_claims, journal, background
        self._toolbox = toolbox
        self._runs: set[str] = set()
        self._due = asyncio.Event()
        self._active_at = 0.0
        self._warned = False

    async def start(self) -> None:
        self._journal.subscribe(self._on_update)
        self._background.spawn(self._publish_regularly(), daemon=True)

    async def after_call(self, call: ToolCall, context: Context, output: Output) -> Output:
        if call.name != "dispatch" or output.failed:
            return output
        named = self._toolbox[call.name].parse(call.input).task_ids
        try:
            clashes = await self._session_claims.clashes(
                [t for t in self._session_claims.running if t.id in named]
            )
        except Refusal:
            return output
        warning = prompt(__name__, "paths_held", clashes="\n".join(clashes))
        return replace(output, text=f"{output.text}\n{warning}") if clashes else output

    def _on_update(self, update: Record | Signal) -> None:
        if isinstance(update, Record):
            self._active_at = time.monotonic()
            about_plan = isinstance(update.event, TaskChanged | PlanRevised)
            if about_plan and {task.run_id for task in self._session_claims.running} != self._runs:
                self._due.set()

    async def _publish_regularly(self) -> None:
        while True:
            self._due.clear()
            recently = time.monotonic() - self._active_at < RENEWAL_SECONDS
            if recently or self._background.busy or self._runs or self._session_claims.running:
                await self._publish()
            timer = asyncio.get_running_loop().call_later(RENEWAL_SECONDS, self._due.set)
            try:
                await self._due.wait()
            finally:
                timer.cancel()

    async def _publish(self) -> None:
        running = self._session_claims.running
        started = [task for task in running if task.run_id not in self._runs]
        self._runs = {task.run_id for task in running}
        try:
            await self._session_claims.publish()
            for clash in await self._session_claims.clashes(started):
                self._journal.signal(Notice(f"Task {clash}.", "warning"))
        except Refusal as problem:
            if not self._warned:
                self._warned = True
                text = f"Other agents cannot see this session's tasks. {problem}"
                self._journal.signal(Notice(text, "warning"))
