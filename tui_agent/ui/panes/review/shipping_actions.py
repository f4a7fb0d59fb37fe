"""The Review actions that commit what is on screen, and open a pull request."""

from tui_agent.domain.commands.shipping import Work
from tui_agent.domain.diff_targets import FIXED_TARGETS, TURN, WORKING
from tui_agent.domain.errors import Refusal
from tui_agent.ui import shipping
from tui_agent.ui.actions import action
from tui_agent.ui.panes.review.action_group import ActionGroup
from tui_agent.ui.panes.review.decision_actions import DecisionActions


def shows_changes(group: ActionGroup) -> bool:
    return group.view.position is not None


def shows_report(group: ActionGroup) -> bool:
    return group.state.task is not None


class ShippingActions(ActionGroup):
    """The way from Review to git. Each action shows its text for editing before it acts."""

    @action("review.commit", "Commit this change, merging it first", "S", when=shows_changes)
    async def commit(self) -> None:
        state, task, report = self.state, self.state.task, self.state.report
        if not (task and report):
            await self._commit_checkout()
            return
        if state.undecided and not await DecisionActions(self.view).start_merge():
            return
        await state.wait_for_merges()
        await shipping.commit(self.controller, [Work(task.id)])

    @action("review.commit_all", "Commit each merged task, in the order of merging", "A")
    async def commit_all(self) -> None:
        await self.state.wait_for_merges()
        await shipping.commit_selected(self.controller, "all")

    @action("review.branch", "Commit this report to a branch of its own", "B", when=shows_report)
    async def commit_to_branch(self) -> None:
        assert self.state.task
        await shipping.commit_to_branch(self.controller, self.state.task.id)

    @action("review.pull_request", "Push a branch and open a pull request", "P")
    async def pull_request(self) -> None:
        await shipping.open_pull_request(self.controller)

    async def _commit_checkout(self) -> None:
        changes = self.state.changes
        if not changes or changes.target not in FIXED_TARGETS:
            raise Refusal("This diff includes commits. /diff working shows what is uncommitted.")
        if changes.target == WORKING:
            await shipping.commit(self.controller, [Work(draft=changes.draft)])
            self.view.refresh()
            return
        if takes_out := bool(changes.draft.dropped):
            await changes.take_out_dropped()
            self.view.refresh()
        committed = await shipping.commit(self.controller, [Work(last_turn=changes.target == TURN)])
        if takes_out and not committed:
            self.controller.say(
                "Nothing was committed, but what you dropped is out of your files. "
                f"{self.controller.keymap.label('review.undo')} brings it back."
            )
