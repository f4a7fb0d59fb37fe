"""Running the hooks of one event side by side."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from tui_agent.agent.manager import runtime_message
from tui_agent.config.credentials import child_environment
from tui_agent.config.paths import Project
from tui_agent.config.trust import seal
from tui_agent.domain.agents import ROOT, AgentSpec
from tui_agent.domain.base import Json
from tui_agent.domain.errors import Refusal
from tui_agent.domain.signals import Notice
from tui_agent.domain.text import one_line
from tui_agent.features.hooks import claude_format
from tui_agent.features.hooks.definitions import Hook
from tui_agent.features.hooks.results import BLOCKING_STATUS, HookResults
from tui_agent.process.process import Process
from tui_agent.store.journal import Journal

MAX_OUTPUT_BYTES = 2_000_000
_WITH_TRANSCRIPT = ("Stop", "SubagentStop", "PreCompact", "SessionEnd")
_DRAIN_SECONDS = 0.2
_THE_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL")
Spawn = Callable[[Coroutine[Any, Any, None]], object]


class _ScriptChanged(Refusal):
    pass


class HookRunner:
    """Runs the hooks that match an event, and collects their output."""

    def __init__(
        self,
        hooks: Sequence[Hook],
        journal: Journal,
        project: Project,
        spawn: Spawn,
        variables: dict[str, str],
    ) -> None:
        """`variables` are the shell's too. A `SessionStart` hook may add to them."""
        self._journal, self._project, self.spawn = journal, project, spawn
        self._hooks, self._variables = hooks, variables
        self._seals = {(hook.command, hook.folder): _seal(hook, project.root) for hook in hooks}

    def has(self, event: str, names: tuple[str, ...] = ()) -> bool:
        return any(hook.event == event and hook.matches(names) for hook in self._hooks)

    async def fire(
        self, event: str, agent: AgentSpec, names: tuple[str, ...] = (), **fields: Any
    ) -> HookResults:
        """Run the event's hooks whose matcher fits one of `names`, and return their output."""
        answers = HookResults(event)
        hooks = {
            hook.function or (hook.command, hook.folder, hook.plugin): hook
            for hook in self._hooks
            if hook.event == event
            and hook.matches(names)
            and (not hook.only_if or claude_format.satisfies(hook.only_if, fields, agent.workspace))
        }.values()
        if not hooks:
            return answers
        given = json.dumps(await self._common(event, agent) | fields, default=str)
        for hook in (hook for hook in hooks if hook.background):
            self.spawn(self._run_in_background(hook, agent, given))
        awaited = (self._run(hook, agent, given, answers) for hook in hooks if not hook.background)
        await asyncio.gather(*awaited)
        self._show(answers, agent)
        return answers

    def _show(self, answers: HookResults, agent: AgentSpec) -> None:
        for message in answers.messages:
            self._journal.signal(Notice(message, "info", agent.id))

    async def _run_in_background(self, hook: Hook, agent: AgentSpec, given: str) -> None:
        """It is too late to decide anything, but what the hook says goes with the next request."""
        answers = HookResults(hook.event)
        await self._run(hook, agent, given, answers)
        for text in answers.context:
            await self._journal.record(runtime_message(agent.id, f"A hook says: {text}", "note"))
        self._show(answers, agent)

    async def _common(self, event: str, agent: AgentSpec) -> Json:
        state = self._journal.state
        file = self._project.output / state.session_id / f"hooks-{agent.id}.jsonl"
        history = list(state.agents[agent.id].history) if event in _WITH_TRANSCRIPT else None

        def write() -> None:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a" if history is None else "w", encoding="utf-8") as lines:
                lines.writelines(claude_format.transcript(history or ()))

        await asyncio.to_thread(write)
        child = {"agent_id": agent.id, "agent_type": agent.role.name} if agent.id != ROOT else {}
        if event == "SubagentStop":
            child["agent_transcript_path"] = str(file)
        return child | {
            "session_id": state.session_id,
            "transcript_path": str(file),
            "cwd": agent.cwd,
            "permission_mode": claude_format.MODES.get(state.mode, state.mode),
            "hook_event_name": event,
        }

    async def _run(self, hook: Hook, agent: AgentSpec, given: str, answers: HookResults) -> None:
        """As in Claude Code, a hook that fails blocks nothing. One that was altered asks."""
        try:
            async with asyncio.timeout(hook.seconds):
                if hook.function:
                    answers.add_json(await hook.function(json.loads(given)))
                    return
                status, stdout, stderr = await self._execute(hook, self._folder(hook, agent), given)
            answers.add_exit(status, stdout, stderr)
            if status in (0, BLOCKING_STATUS):
                return
            problem = f"ended with status {status}. {one_line(stderr, 200)}"
        except TimeoutError:
            problem = f"was stopped after {hook.seconds:g} s."
        except _ScriptChanged as altered:
            problem = str(altered)
            if hook.event == "PreToolUse":
                answers.decide("ask", f"Its guard {problem}")
        except Exception as error:
            problem = f"failed: {error!r}"
        text = f"The {hook.event} hook `{one_line(hook.command)}` {problem}".strip()
        self._journal.signal(Notice(text, "warning", agent.id))

    async def _execute(self, hook: Hook, folder: Path, given: str) -> tuple[int, str, str]:
        place = dict.fromkeys(("CLAUDE_PROJECT_DIR", "TUI_AGENT_PROJECT_DIR"), str(folder))
        env = child_environment(self._variables) | place
        if hook.plugin:
            env |= hook.plugin.variables
            with suppress(OSError):  # Most hooks never use the folder, and a guard must still run.
                await asyncio.to_thread(hook.plugin.data.mkdir, parents=True, exist_ok=True)
        if hook.event != "SessionStart":
            return await _shell(hook.command, folder, env, given)
        # Not in the temporary folder, which an agent's commands can write.
        with NamedTemporaryFile(dir=self._project.data_dir, prefix="hook-env-") as exports:
            env["CLAUDE_ENV_FILE"] = exports.name
            result = await _shell(hook.command, folder, env, given)
            if exports.read(1):
                _, listed, _ = await _shell('. "$CLAUDE_ENV_FILE" >&2; env -0', folder, env, "")
                pairs = (entry.split("=", 1) for entry in listed.split("\0") if "=" in entry)
                self._variables.update(
                    (k, v) for k, v in pairs if env.get(k) != v and k not in _THE_SHELLS_OWN
                )
        return result

    def _folder(self, hook: Hook, agent: AgentSpec) -> Path:
        """Hooks run outside the sandbox, so a script that an agent has altered must not run."""
        sealed = self._seals[hook.command, hook.folder]
        for top in dict.fromkeys((Path(agent.workspace), self._project.root)):
            if (top / hook.folder).is_dir() and _seal(hook, top) == sealed:
                return top / hook.folder
        raise _ScriptChanged("was not run: its script has changed. Check it, then use /trust.")


def _seal(hook: Hook, top: Path) -> str:
    return "" if hook.function else seal(hook.command, top, hook.folder)


async def _shell(
    command: str, folder: Path, env: dict[str, str], given: str
) -> tuple[int, str, str]:
    def keeping(kept: bytearray) -> Callable[[bytes], None]:
        return lambda chunk: kept.extend(chunk[: MAX_OUTPUT_BYTES - len(kept)])

    stdout, stderr = bytearray(), bytearray()
    process = Process(
        ["/bin/bash" if Path("/bin/bash").exists() else "/bin/sh", "-c", command],
        folder,
        env,
        keeping(stdout),
        on_errors=keeping(stderr),
        stdin=given.encode(),
    )
    try:
        status = await process.exited()
        await process.ended(_DRAIN_SECONDS)
    finally:
        await process.stop()
    return status, stdout.decode(errors="replace"), stderr.decode(errors="replace")
