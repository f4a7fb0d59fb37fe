"""The Review actions that change which diff is shown, and how."""

from dataclasses import replace  # noqa: TID251

from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.review import CompareTrees
from tui_agent.domain.tasks import Task
from tui_agent.ui.actions import action
from tui_agent.ui.panes.review.action_group import ActionGroup, has_diff, is_undecided
from tui_agent.ui.panes.review.comparison import CandidateComparison
from tui_agent.ui.panes.review.file_painter import DiffDisplay
from tui_agent.ui.panes.review.patch_position import DiffScope, PatchPosition
from tui_agent.ui.widgets.document import StaticDocument

_SIDEWAYS_STEP = 20


def _is_unwrapped(group: ActionGroup) -> bool:
    return has_diff(group) and not group.view.display.wrap


def _has_report(group: ActionGroup) -> bool:
    return group.state.task is not None or group.state.changes is not None


def _is_candidate(group: ActionGroup) -> bool:
    return bool(group.state.task and group.state.task.contest)


class DisplayActions(ActionGroup):
    """Switching between the views of a report, none of which changes it."""

    @action("review.report", "Read the whole report, with test output", "o", when=_has_report)
    def toggle_report(self) -> None:
        summary = self.view.summary
        assert summary
        self.view.overlay = (
            None if isinstance(self.view.overlay, StaticDocument) else summary.full()
        )
        self.view.draw()

    @action("review.split", "Switch between the unified and split views", "s", when=has_diff)
    def toggle_split(self) -> None:
        self._show(replace(self.view.display, split=not self.view.display.split))

    @action("review.whitespace", "Ignore or show changes of whitespace", "W", when=has_diff)
    def toggle_whitespace(self) -> None:
        display = self.view.display
        self._show(replace(display, ignore_whitespace=not display.ignore_whitespace))

    @action("review.wrap", "Turn the wrapping of long lines off or on", "|", when=has_diff)
    def toggle_wrap(self) -> None:
        self._show(replace(self.view.display, wrap=not self.view.display.wrap, column=0))

    @action("review.scroll_right", "Scroll unwrapped lines to the right", "]", when=_is_unwrapped)
    def scroll_right(self) -> None:
        self._show(replace(self.view.display, column=self.view.display.column + _SIDEWAYS_STEP))

    @action("review.scroll_left", "Scroll unwrapped lines to the left", "[", when=_is_unwrapped)
    def scroll_left(self) -> None:
        column = max(0, self.view.display.column - _SIDEWAYS_STEP)
        self._show(replace(self.view.display, column=column))

    @action("review.more_context", "Show more lines around the hunk", "+", "=", when=has_diff)
    def more_context(self) -> None:
        document = self.view.file_diff
        assert document
        document.change_context(more=True)
        self.view.draw()

    @action("review.less_context", "Fold the lines around the hunk again", "-", when=has_diff)
    def less_context(self) -> None:
        document = self.view.file_diff
        assert document
        document.change_context(more=False)
        self.view.draw()

    @action("review.since", "Show only what changed since the last attempt", "i", when=is_undecided)
    def toggle_since(self) -> None:
        self.view.action_queue.enqueue(self._toggle_scope("since"))

    @action("review.preview", "Show only what would land", "p", when=is_undecided)
    def toggle_preview(self) -> None:
        self.view.action_queue.enqueue(self._toggle_scope("preview"))

    @action("review.compare", "Compare the candidates side by side", "C", when=_is_candidate)
    def toggle_comparison(self) -> None:
        async def compare(opened: Task) -> None:
            state = self.state.session.state
            plan = state.require_plan()
            contest = next(each for each in plan.contests if each.id == opened.contest)
            entries = [
                (task, await self.state.session.send(CompareTrees(task.base, task.report.tree)))
                for task in plan.tasks
                if task.id in contest.task_ids and task.report
            ]
            self.view.overlay = comparison = CandidateComparison(state, contest, entries)
            comparison.chosen = opened.id

        if isinstance(self.view.overlay, CandidateComparison):
            self.view.overlay = None
            self.view.draw()
        elif self.state.task:
            self.view.action_queue.enqueue(compare(self.state.task))

    @action("review.shell", "Open a shell in the task's workspace", "!", when=_has_report)
    async def open_shell(self) -> None:
        task, own_work = self.state.task, self.state.session.state.own_work
        agent_id = task.agent_id if task and task.id not in own_work else ROOT
        await self.controller.run_in_terminal("", agent_id)

    def _show(self, display: DiffDisplay) -> None:
        self.view.display = display
        self.view.draw()

    async def _toggle_scope(self, scope: DiffScope) -> None:
        view, report, before = self.view, self.state.report, self.view.position
        if not (report and self.state.task and before):
            return
        if before.scope == scope:
            view.position = view.whole_diff(report)
        elif scope == "preview":
            view.position = PatchPosition(await report.kept_changes(), scope)
        else:
            view.position = PatchPosition(await report.changes_since_last_attempt(), scope)
        view.overlay = None
        view.position.go_to_file_of(before)
