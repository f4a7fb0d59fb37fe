"""Reading and deciding a whole report, for surfaces that cannot mark single lines.

Marks saved in the review pane count: the changes that are shown are the ones that are merged.
"""

from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.review import (
    DecideDraft,
    DecideReport,
    MergeReport,
    PreviewDraft,
    ReadDraft,
    ReadReportChanges,
)
from tui_agent.domain.patches import Patch
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import Task
from tui_agent.features.orchestration.review.review_service import ReviewService
from tui_agent.features.orchestration.services import Services
from tui_agent.session.router import Router


def route_whole_reports(
    state: SessionState, router: Router, service: ReviewService, services: Services
) -> None:
    async def changes(command: ReadReportChanges) -> Patch:
        return await service.preview(PreviewDraft(await service.draft(ReadDraft(command.task_id))))

    async def decide(command: DecideReport) -> Task:
        task = state.require_plan().task(command.task_id)
        if command.attempt is not None:
            task.check_attempt(command.attempt)
        if command.decision == "dismiss":
            dismissal = ReviewTask(task.id, "dismiss", command.feedback)
            return await services.reviews.decide(dismissal, by_user=True)
        draft = await service.draft(ReadDraft(task.id))
        return await service.decide(DecideDraft(draft, command.decision, command.feedback))

    async def merge(command: MergeReport) -> Task:
        task = await decide(DecideReport(command.task_id, "approve", attempt=command.attempt))
        return await services.merges.merge(
            task.id, command.resolutions, by_user=True, unverified=command.unverified
        )

    router.on(ReadReportChanges, changes)
    router.on(DecideReport, decide)
    router.on(MergeReport, merge)
