"""Starting the children of dispatched tasks, and removing the workspaces of closed ones.

It acts only on stored state, so a restart continues whatever a crash interrupted.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from tui_agent.agent.background_tasks import BackgroundTasks
from tui_agent.agent.manager import AgentManager, runtime_message
from tui_agent.config.resources import prompt
from tui_agent.config.sections.orchestration import ChildSettings
from tui_agent.domain.agents import ROOT, SITUATION_HEADING, AgentSpec, Role
from tui_agent.domain.errors import Refusal, StoreError
from tui_agent.domain.events import Event, Record
from tui_agent.domain.events.agent import RoleReplaced, TurnStarted
from tui_agent.domain.events.context import HistoryRestored
from tui_agent.domain.events.plan import TaskChanged
from tui_agent.domain.signals import Signal
from tui_agent.domain.tasks import CLOSED, Task
from tui_agent.features.orchestration.children.briefs import (
    first_brief,
    later_brief,
    next_action_reminder,
    teammate_introduction,
)
from tui_agent.features.orchestration.children.failures import FailureRecorder, failed_start_events
from tui_agent.features.orchestration.children.workspaces import Workspaces
from tui_agent.features.orchestration.environments.provisioning import BrokenEnvironment
from tui_agent.features.orchestration.plan.roles import equip_role, role_for
from tui_agent.features.orchestration.plan.task_transitions import TaskTransitions
from tui_agent.store.journal import Journal

_logger = logging.getLogger(__name__)


class ChildLauncher:
    def __init__(
        self,
        journal: Journal,
        agents: AgentManager,
        background: BackgroundTasks,
        workspaces: Workspaces,
        failures: FailureRecorder,
        roles: Mapping[str, Role],
        limits: ChildSettings,
        admit_external: Callable[[Role], Awaitable[object]],
    ) -> None:
        self._journal, self._state, self._tasks = journal, journal.state, TaskTransitions(journal)
        self._agents, self._background = agents, background
        self._workspaces, self._failures = workspaces, failures
        self._roles, self._limits, self._admit_external = roles, limits, admit_external
        self._begun: set[str] = set()  # Run ids.
        self._starting: set[str] = set()  # Run ids.
        self._stopped = False  # A failure to write the log has stopped the children.
        # A worktree that is half made must not be saved, nor one being removed be used.
        self._worktree_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def resume(self) -> None:
        """Continue what the last process left unfinished, and follow the plan from now on."""
        for task in self._state.tasks:
            if task.status == "running":
                self._background.spawn(self._start(task))
            elif _needs_no_workspace(task):
                self._background.spawn(self._release_workspace(task))
        self._journal.subscribe(self._follow)
        self._journal.on_write_failure.append(self._note_stop)
        self._start_queued()
        await self._announce_failed_starts()

    def _note_stop(self, _: str) -> None:
        self._stopped = True

    def _restart_stopped(self) -> None:
        self._stopped = False
        for task in self._state.tasks:
            if task.run_id in self._starting:
                continue
            if task.status == "dispatched":
                self._begun.discard(task.run_id)
            elif task.status == "running" and not self._state.agents[task.agent_id].busy:
                self._background.spawn(self._start(task))
        self._start_queued()

    def _follow(self, update: Record | Signal) -> None:
        event = update.event if isinstance(update, Record) else None
        if self._stopped and isinstance(event, TurnStarted) and event.agent_id == ROOT:
            self._restart_stopped()
        if isinstance(event, TaskChanged):
            if _needs_no_workspace(task := event.task):
                self._background.spawn(self._release_workspace(task))
            self._start_queued()

    def _start_queued(self) -> None:
        dispatched = [task for task in self._state.tasks if task.status == "dispatched"]
        queued = [task for task in dispatched if task.run_id not in self._begun]
        active = [task for task in dispatched if task.run_id in self._begun]
        active += [task for task in self._state.tasks if task.status == "running"]
        room, contests = self._limits.at_once - len(active), {task.contest for task in active}
        external_room = self._limits.external_at_once - sum(map(self._is_external, active))
        # Later attempts go first, since someone is waiting to review them.
        for task in sorted(queued, key=lambda each: each.attempt == 1):
            external = self._is_external(task)
            fits = room > 0 and (external_room > 0 or not external)
            # Candidates wait for each other, so leaving one in the queue would stop them all.
            if fits or (task.contest and task.contest in contests):
                room, external_room = room - 1, external_room - external
                contests.add(task.contest)
                self._begun.add(task.run_id)
                self._background.spawn(self._start(task))

    def _role_of(self, task: Task) -> Role:
        child = self._state.agents.get(task.agent_id)
        if child and not self._changes_role(task):
            return child.spec.role
        return role_for(self._roles, task)

    def _changes_role(self, task: Task) -> bool:
        """A child keeps its first role, unless the task has since been given another."""
        with suppress(Refusal):  # The role is gone from the settings.
            old, new = self._state.agent(task.agent_id).spec.role, role_for(self._roles, task)
            return task.status == "dispatched" and old.name != new.name
        return False

    def _is_external(self, task: Task) -> bool:
        with suppress(Refusal):  # The role is gone, which `_start` reports.
            return bool(self._role_of(task).agent)
        return False

    async def _start(self, task: Task) -> None:
        self._starting.add(task.run_id)
        try:
            # The turn in which it reported may still be ending, and belongs to the last attempt.
            await self._agents.finished(task.agent_id)
            if self._is_external(task):
                await self._admit_external(self._role_of(task))
            async with self._worktree_turns[task.agent_id]:
                if self._is_unchanged(task):
                    await self._workspaces.prepare(
                        task, first_start=task.agent_id not in self._state.agents
                    )
            if self._is_unchanged(task):
                await (self._resume_child if task.status == "running" else self._open)(task)
        except StoreError:
            raise  # It is no fault of the task's, which starts again with the root's next turn.
        except BrokenEnvironment as error:
            await self._failures.fail_to_start(task, str(error))
        except Exception as error:
            if not isinstance(error, Refusal | OSError):
                _logger.exception("Task %s could not start", task.id)
            await self._failures.fail(task, f"It could not start. {error}")
        finally:
            self._starting.discard(task.run_id)
        await self._announce_failed_starts()

    async def _announce_failed_starts(self) -> None:
        """Wake the root once no other task is starting, so one request covers all failures."""
        starting = (t.status == "dispatched" and t.run_id in self._begun for t in self._state.tasks)
        if not any(starting) and failed_start_events(self._state):
            await self._journal.decide(failed_start_events)

    def _is_unchanged(self, task: Task) -> bool:
        now = self._tasks.plan.find(task.id)
        return now is not None and (now.run_id, now.status) == (task.run_id, task.status)

    async def _resume_child(self, task: Task) -> None:
        if not task.paused:
            if next_action_reminder(self._tasks.plan, task):
                await self._agents.tell(task.agent_id, prompt(__name__, "child_resumed"))
            self._agents.wake(task.agent_id)

    async def _open(self, task: Task) -> None:
        known = task.agent_id in self._state.agents
        creation = [] if known else await self._creation(task)
        if self._changes_role(task):
            creation = [await self._role_replacement(task)]

        def opening() -> Event:
            brief = (later_brief if known else first_brief)(self._tasks.plan, task)
            unread = self._state.board.unread(task.id, self._tasks.plan.step_of(task.id).id)
            if any(task.id not in post.to for post in unread):  # The others are handed to it.
                brief += "\n\nThe blackboard has posts that you have not read."
            attempt = f", attempt {task.attempt}" if task.attempt > 1 else ""
            return runtime_message(
                task.agent_id,
                self._workspaces.relocate(brief, task.agent_id),
                summary=f"Task {task.id}{attempt}: {task.title}",
            )

        await self._tasks.move(
            task, "running", lambda *_: [*creation, opening()], selection_due=False
        )

    def _equipped_role(self, task: Task) -> Role:
        contest, mate = (
            self._tasks.plan.open_contest(task),
            self._state.teammates.get(task.teammate),
        )
        return equip_role(
            role_for(self._roles, task),
            "report",
            *(["candidate"] if contest else ["teammate"] if task.approval else []),
            read_only=contest is not None and contest.deliver == "proposal",
            words=teammate_introduction(mate) if mate else "",
        )

    async def _role_replacement(self, task: Task) -> RoleReplaced:
        child, role = self._state.agent(task.agent_id), self._equipped_role(task)
        system = await self._agents.system_prompt.build(replace(child.spec, role=role))
        # The situation is stated only once, and later notes refer to it.
        _, heading, situation = child.system.rpartition(f"\n\n{SITUATION_HEADING}")
        return RoleReplaced(
            task.agent_id, role, system + heading + situation if heading else system
        )

    async def _creation(self, task: Task) -> list[Event]:
        mate, role = self._state.teammates.get(task.teammate), self._equipped_role(task)
        name = f"{mate.name} on {task.id}" if mate else task.id
        workspace, cwd = self._workspaces.path(task.agent_id), self._workspaces.cwd(task.agent_id)
        spec = AgentSpec(
            task.agent_id, name, "task", str(workspace), str(cwd), role, ROOT, task_id=task.id
        )
        events: list[Event] = [await self._agents.creation(spec)]
        if mate:
            await self._agents.finished(mate.name)
            if history := self._state.agents[mate.name].history:
                events.append(HistoryRestored(spec.id, tuple(history)))
        return events

    async def _release_workspace(self, task: Task) -> None:
        async with self._worktree_turns[task.agent_id]:
            now = self._tasks.plan.find(task.id)
            if now is None or now.agent_id != task.agent_id or _needs_no_workspace(now):
                await self._agents.interrupt(task.agent_id)
                await self._workspaces.release(task)


def _needs_no_workspace(task: Task) -> bool:
    """Whether the task closed without a merge. A merge removes its task's workspace itself."""
    return task.status in CLOSED and bool(task.agent_id) and task.landing is None
