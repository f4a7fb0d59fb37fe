"""Running the reviewer model on a diff."""

from pathlib import Path

from msgspec.structs import replace

from tui_agent.config.resources import prompt
from tui_agent.config.sections.critique import CritiqueSettings
from tui_agent.domain.agents import AgentSpec, Role
from tui_agent.domain.base import new_id
from tui_agent.domain.commands.review import CompareTrees, CritiqueDiff
from tui_agent.domain.diff_targets import SESSION, TURN, in_checkout, title_of
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.review import CritiqueFinished
from tui_agent.domain.patches import FilePatch
from tui_agent.domain.plan import listed
from tui_agent.domain.review import Critique, Draft
from tui_agent.domain.text import clip, fenced
from tui_agent.features.core.subagents import run_subagent
from tui_agent.features.critique.diff_text import numbered_diff
from tui_agent.features.critique.findings import read_findings
from tui_agent.session.context import SessionContext
from tui_agent.tools.gate import scope_of

MAX_REQUESTS = 40
_TOOLS = ("read_file", "glob", "grep", "outline", "bash")
_PURPOSE_LIMIT = 4000


class Critic:
    def __init__(self, session: SessionContext) -> None:
        self._session, self._state = session, session.state
        runtime = session.runtime
        self._model = runtime.models.full_name(runtime.settings[CritiqueSettings].model)
        self._running: set[str] = set()

    async def critique(self, command: CritiqueDiff) -> Critique:
        target = command.draft.task_id
        if target in self._running:
            raise Refusal("The reviewer is reading this diff already.")
        self._running.add(target)
        try:
            critique = await self._examine(command.draft)
        finally:
            self._running.discard(target)
        await self._session.journal.record(CritiqueFinished(critique))
        return critique

    async def _examine(self, draft: Draft) -> Critique:
        session, target = self._session, draft.task_id
        patch = await session.router.send(CompareTrees(*draft.trees))
        if not patch.files:
            raise Refusal("No file has changed, so there is nothing to critique.")
        session.runtime.models.provider(self._model or self._state.model)
        secret = [file.path for file in patch.files if not self._may_read(file)]
        patch = replace(patch, files=tuple(f for f in patch.files if f.path not in secret))
        if not patch.files:
            raise Refusal(f"Your permissions keep agents from reading {listed(secret)}.")
        spec, (diff, too_large) = self._spec(target), numbered_diff(patch)
        facts = {"subject": self._subject(target), "workspace": spec.workspace, "diff": diff}
        await run_subagent(
            session.journal, session.agents, spec, prompt(__name__, "request", **facts)
        )
        reviewer = self._state.agents[spec.id]
        if reviewer.outcome != "done" or not reviewer.last_text.strip():
            cause = reviewer.outcome_detail or "It gave no answer."
            raise Refusal(f"The reviewer did not finish. {cause}")
        findings, summary = read_findings(reviewer.last_text, patch)
        if left_out := secret + too_large:
            summary += f"\n\nThe reviewer was not shown the changes to {listed(left_out)}."
        return Critique(target, draft.attempt, *draft.trees, findings, summary.strip())

    def _may_read(self, file: FilePatch) -> bool:
        scope, policy = scope_of(self._state.root.spec), self._session.policy
        paths = (scope.workspace / entry.path for entry in (file.old, file.new) if entry)
        return all(policy.may_read(path, scope, self._state.mode) for path in paths)

    def _spec(self, target: str) -> AgentSpec:
        """It works where the changed files are, which for a waiting report is with the child."""
        parent = self._state.root.spec
        if not in_checkout(target):
            task = self._state.task(target)
            if task.status != "merged" and task.id not in self._state.own_work:
                parent = self._state.agents[task.agent_id].spec
            if not Path(parent.workspace).is_dir():
                raise Refusal(f"The workspace of {target} is gone, so a reviewer cannot read it.")
        words = prompt(__name__, "role")
        role = Role("critic", "", words, self._model, _TOOLS, (), True, MAX_REQUESTS)
        place = (parent.workspace, parent.cwd)
        return AgentSpec(f"critic-{new_id(6)}", "reviewer", "subagent", *place, role, parent.id)

    def _subject(self, target: str) -> str:
        """What the change is meant to do, as far as that is known."""
        if not in_checkout(target):
            task = self._state.task(target)
            purpose = f"{task.title}\n{task.goal}"
            if task.done_criteria:
                purpose += f"\nDone when: {task.done_criteria}"
        elif target in (SESSION, TURN):
            asked = self._state.root.prompts
            purpose = "\n\n".join(asked[-1:] if target == TURN else asked)
        else:
            return f"Its subject is: {title_of(target)}."
        return f"It was made for this request:\n{fenced(clip(purpose, _PURPOSE_LIMIT))}"
