"""Installs reports, diffs, review decisions and merging."""

from typing import NamedTuple

from tui_agent.config.sections.critique import CritiqueSettings
from tui_agent.config.sections.orchestration import ChildSettings
from tui_agent.domain.commands import review
from tui_agent.domain.commands.landing import HoldReport, MergeTask, ReviewTask, UndoMerge
from tui_agent.domain.diff_targets import DIFF_HINT, DIFF_SUMMARY, SESSION, in_checkout
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import Answer, InboxItem
from tui_agent.domain.patches import Patch
from tui_agent.domain.review import Draft
from tui_agent.domain.signals import Notice
from tui_agent.domain.tasks import Report, Task
from tui_agent.features.orchestration.plan.notifications import DISMISS, RETRY
from tui_agent.features.orchestration.plan.task_transitions import (
    LANDING_TOPIC,
    TOPIC,
    TaskTransitions,
)
from tui_agent.features.orchestration.review.annotations import read_annotations
from tui_agent.features.orchestration.review.checkout_review import CheckoutReviews
from tui_agent.features.orchestration.review.diffs import Diffs, OwnChanges
from tui_agent.features.orchestration.review.earlier_drops import with_earlier_drops
from tui_agent.features.orchestration.review.merge_checks import MERGE_ANYWAY, TRY_AGAIN
from tui_agent.features.orchestration.review.report_checks import NewErrorCheck
from tui_agent.features.orchestration.review.reports import Reports
from tui_agent.features.orchestration.review.review_service import ReviewService
from tui_agent.features.orchestration.review.task_tools import (
    InboxTool,
    ReportTool,
    TaskMerge,
    TaskReview,
)
from tui_agent.features.orchestration.review.whole_reports import route_whole_reports
from tui_agent.features.orchestration.services import Services
from tui_agent.session.context import SessionContext, Step


class ReviewParts(NamedTuple):
    recover_merges: Step


def install(session: SessionContext, services: Services, own_changes: OwnChanges) -> ReviewParts:
    async def recover_merges() -> None:
        session.warnings += await services.merge_journal.recover()
        session.warnings += await services.checkout_edits.recover()

    diffs = Diffs(session.state, session.runtime.repository, own_changes)
    _add_reports(session, services, diffs)
    _add_diffs_and_drafts(session, services, diffs)
    _add_merging(session, services)
    session.cleanup.push_async_callback(services.verifier.close)
    return ReviewParts(recover_merges)


def _add_reports(session: SessionContext, services: Services, diffs: Diffs) -> None:
    tasks, repository = TaskTransitions(session.journal), session.runtime.repository
    reviews = services.reviews

    async def second_opinion(task: Task, report: Report) -> None:
        if session.runtime.settings[CritiqueSettings].reports and report.changes:
            draft = Draft(task.id, task.attempt, report.tree, base=task.base)
            try:
                await session.router.send(review.CritiqueDiff(draft))
            except Refusal as refusal:  # The report is still worth reading.
                text = f"The report of {task.id} has had no critique. {refusal}"
                session.journal.signal(Notice(text, "warning"))

    reports = Reports(
        tasks,
        repository,
        services.workspaces,
        services.verifier,
        services.failures,
        session.runtime.settings[ChildSettings].report_retries,
        second_opinion,
        lambda task, report: with_earlier_drops(diffs, services.drafts, task, report),
        NewErrorCheck(session.router),
    )

    async def hold(command: HoldReport) -> None:
        if command.task_id:
            reviews.held[command.holder] = command.task_id
        else:
            reviews.held.pop(command.holder, None)

    async def answer_failure(item: InboxItem, answer: Answer) -> None:
        if answer.choice == RETRY.id:
            await services.dispatcher.dispatch((item.task_id,), "user")
        elif answer.choice == DISMISS.id:
            await reviews.decide(ReviewTask(item.task_id, "dismiss"), by_user=True)
        else:
            await reviews.review_as_it_stands(item.task_id)

    session.gate.toolbox.add(
        ReportTool(reports),
        TaskReview(reviews),
        TaskMerge(tasks, repository, reviews, services.merges),
        InboxTool(session.state, repository),
    )
    session.router.on(ReviewTask, lambda command: reviews.decide(command, by_user=True))
    session.router.on(HoldReport, hold)
    session.inbox.on_answer(TOPIC, answer_failure)


def _add_diffs_and_drafts(session: SessionContext, services: Services, diffs: Diffs) -> None:
    router = session.router
    repository, edits = session.runtime.repository, services.checkout_edits
    checkout = CheckoutReviews(
        session.journal, repository, diffs, services.drafts, edits, router.send
    )
    service = ReviewService(
        session.journal,
        repository,
        diffs,
        services.drafts,
        services.reviews,
        services.merges,
        services.selection_checks,
        edits,
        services.workspaces.merge_base,
    )

    async def read_draft(command: review.ReadDraft) -> Draft:
        target = command.task_id
        return await (checkout.draft(target) if in_checkout(target) else service.draft(command))

    async def save_draft(command: review.SaveDraft) -> None:
        draft = command.draft
        await (checkout.save(draft) if in_checkout(draft.task_id) else service.save(command))

    async def read_own_changes(_: review.ReadOwnChanges) -> Patch:
        return await diffs.patch(*await diffs.trees(SESSION))

    async def can_undo(command: review.CanUndoCheckoutEdit) -> bool:
        return edits.can_undo(command.target)

    router.on(review.FindDiff, lambda command: diffs.find(command.argument))
    router.on(review.CompareTrees, diffs.compare)
    router.on(review.ReadOwnChanges, read_own_changes)
    router.on(
        review.ReadAnnotations, lambda c: read_annotations(session, diffs, services.drafts, c.draft)
    )
    router.on(review.TakeOutDropped, checkout.take_out)
    router.on(review.SendComments, checkout.send)
    router.on(
        review.NoteHandEdit, lambda c: edits.note_hand_edit(c.draft.task_id, c.draft.tree, c.path)
    )
    router.on(review.CanUndoCheckoutEdit, can_undo)
    router.on(review.UndoCheckoutEdit, lambda command: edits.undo(command.target))
    router.on(review.ReadDraft, read_draft)
    router.on(review.SaveDraft, save_draft)
    router.on(review.RewriteFile, service.rewrite)
    router.on(review.PreviewDraft, service.preview)
    router.on(review.VerifyDraft, service.verify)
    router.on(review.DecideDraft, service.decide)
    router.on(review.ForecastConflicts, service.forecast)
    router.on(review.ReadConflicts, service.conflicts)
    router.on(review.MergeResolved, service.merge_resolved)
    route_whole_reports(session.state, router, service, services)
    session.slash.add("diff", DIFF_SUMMARY, diffs.show, DIFF_HINT)


def _add_merging(session: SessionContext, services: Services) -> None:
    merges = services.merges

    async def answer(item: InboxItem, given: Answer) -> None:
        if given.choice in (MERGE_ANYWAY.id, TRY_AGAIN.id):
            unverified = given.choice == MERGE_ANYWAY.id
            await merges.merge(item.task_id, by_user=True, unverified=unverified)
        else:
            await session.router.send(review.DecideReport(item.task_id, "reject", item.detail))

    session.router.on(
        MergeTask,
        lambda c: merges.merge(c.task_id, c.resolutions, by_user=True, unverified=c.unverified),
    )
    session.router.on(UndoMerge, lambda command: merges.undo(command.task_id))
    session.inbox.on_answer(LANDING_TOPIC, answer)
