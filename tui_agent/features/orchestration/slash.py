"""The slash commands for the plan, the blackboard and the review of reports."""

import shlex
from functools import partial

from tui_agent.domain.commands.landing import Resolution, ReviewDecision, UndoMerge
from tui_agent.domain.commands.plan import CancelTask, DispatchTasks, PostToBoard, ResumeTask
from tui_agent.domain.commands.review import (
    CompareTrees,
    DecideReport,
    MergeReport,
    ReadDraft,
    ReadReportChanges,
)
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.domain.errors import Refusal
from tui_agent.domain.plan import listed
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import IN_REVIEW, Task
from tui_agent.domain.text import code_span, escaped, fenced
from tui_agent.domain.typed_lines import split_first_word
from tui_agent.features.orchestration.review.merge_all import merge_all
from tui_agent.features.orchestration.review.report_text import describe
from tui_agent.session.context import SessionContext
from tui_agent.session.router import Router


def add_slash_commands(session: SessionContext) -> None:
    add = session.slash.add
    plan = _PlanCommands(session.state, session.router)
    add("plan", "Show the plan", plan.show)
    add("dispatch", "Start tasks, or all that are ready", plan.dispatch, "[TASK...]")
    add("cancel", "Cancel a task", plan.cancel, "TASK")
    add("board", "Read the blackboard, or post to it", plan.board, "[MESSAGE]")
    review = _ReviewCommands(session.state, session.router)
    add("review", "Read a task's report and its diff", review.show, "[TASK]")
    add("approve", "Approve a report", partial(review.decide, "approve"), "TASK [REMARK]")
    add("reject", "Send a report back", partial(review.decide, "reject"), "TASK FEEDBACK")
    add("dismiss", "Drop a task", partial(review.decide, "dismiss"), "TASK")
    add(
        "merge", "Merge a report, or all that wait", review.merge, "TASK [PATH=main|child]... | all"
    )
    add("unmerge", "Take a merge back", review.unmerge, "TASK")


class _PlanCommands:
    def __init__(self, state: SessionState, router: Router) -> None:
        self._state, self._send = state, router.send

    async def show(self, request: str) -> SlashReply:
        if request:
            raise Refusal("/plan shows the plan and takes no argument. Ask for one in a prompt.")
        if (plan := self._state.plan) is None:
            return SlashReply("There is no plan yet.")
        checks = [
            f"{escaped(listed(each.task_ids))}, {escaped(each.label)}: {code_span(each.command)}"
            + (f"\n{fenced(each.output)}" if each.output else "")
            for each in self._state.checks.values()
        ]
        return SlashReply("\n\n".join([*checks, plan.as_markdown()]))

    async def dispatch(self, names: str) -> SlashReply:
        plan = self._state.require_plan()
        paused = [task.id for task in plan.tasks if task.paused]
        task_ids = names.split() or [*paused, *(task.id for task in plan.ready)]
        if not task_ids:
            raise Refusal("No task is ready to start. /plan lists them.")
        await self._send(DispatchTasks(tuple(task_ids)))
        for task_id in paused:
            if task_id in task_ids:
                await self._send(ResumeTask(task_id))
        return SlashReply(f"Dispatched {escaped(', '.join(task_ids))}.")

    async def cancel(self, task_id: str) -> SlashReply:
        await self._send(CancelTask(_required(task_id)))
        return _status(self._state.task(task_id))

    async def board(self, message: str) -> SlashReply:
        if message:
            await self._send(PostToBoard(message))
            return SlashReply("Posted.")
        posts = [f"{post.author}, {post.kind}: {post.message}" for post in self._state.board.posts]
        return SlashReply.verbatim("\n".join(posts)) if posts else SlashReply("Nothing is posted.")


class _ReviewCommands:
    """Remembers which attempt `/review` showed, so that a later one is not decided unseen."""

    def __init__(self, state: SessionState, router: Router) -> None:
        self._state, self._send = state, router.send
        self._router = router
        self._attempts_read: dict[str, int] = {}

    async def show(self, task_id: str) -> SlashReply:
        waiting = [task.id for task in self._state.reviewable if task.status in IN_REVIEW]
        if not (task_id or waiting):
            return SlashReply("No report waits for review.")
        task = self._state.task(task_id or waiting[0])
        diff = (await self._send(ReadReportChanges(task.id))).as_text()
        self._attempts_read[task.id] = task.attempt
        verbs = ", ".join(
            f"/{verb} {task.id}" for verb in ("merge", "approve", "dismiss", "reject")
        )
        parts = (
            escaped(f"Task {task.id}, {task.status}: {task.title}"),
            escaped(f"Done when: {task.done_criteria}") if task.done_criteria else "",
            describe(task.report) if task.report else "",
            fenced(diff, "diff") if diff else "No file has changed.",
            escaped(f"Next: {verbs} FEEDBACK"),
        )
        return SlashReply("\n\n".join(filter(None, parts)))

    async def decide(self, decision: ReviewDecision, arguments: str) -> SlashReply:
        task_id, feedback = split_first_word(arguments)
        attempt = self._attempt_read(task_id)
        return _status(await self._send(DecideReport(task_id, decision, feedback, attempt)))

    async def merge(self, arguments: str) -> SlashReply:
        try:
            task_id, *sides = shlex.split(arguments) or [""]
        except ValueError as error:
            raise Refusal(f"That cannot be read: {error}.") from None
        if task_id == "all":  # No task can have this id.
            if sides:
                raise Refusal("Choose the sides of a conflict for one task: /merge TASK PATH=child")
            return await merge_all(self._state, self._router, self._attempts_read)
        attempt = self._attempt_read(task_id)
        task = await self._send(MergeReport(task_id, tuple(map(_side, sides)), attempt=attempt))
        if task.status != "conflict":
            return _status(task, "" if attempt else await self._unseen(task.id))
        choices = " ".join(shlex.quote(f"{path}=child") for path in task.conflicts)
        example = code_span(f"/merge {task.id} {choices}")
        text = f"Nothing was merged. Choose main or child for each file: {example}"
        return SlashReply(text, failed=True)

    async def unmerge(self, task_id: str) -> SlashReply:
        return _status(await self._send(UndoMerge(_required(task_id))), " Its merge is undone.")

    def _attempt_read(self, task_id: str) -> int | None:
        """An attempt that has no report cannot be read, and may still be dismissed."""
        task = self._state.task(_required(task_id))
        return self._attempts_read.get(task_id) if task.report else None

    async def _unseen(self, task_id: str) -> str:
        """A script opens no files, so they are counted only once the user has opened one."""
        draft = await self._send(ReadDraft(task_id))
        if not draft.seen:
            return ""
        return draft.describe_unseen(await self._send(CompareTrees(*draft.trees)))


def _status(task: Task, more: str = "") -> SlashReply:
    return SlashReply(f"Task {code_span(task.id)} is {task.status}.{more}")


def _required(task_id: str) -> str:
    if not task_id:
        raise Refusal("Name the task after the command. /plan lists them.")
    return task_id


def _side(word: str) -> Resolution:
    path, _, side = word.rpartition("=")
    if side not in ("main", "child"):
        raise Refusal(f"{word!r} names no side. Write PATH=main or PATH=child.")
    return Resolution(path, "main" if side == "main" else "child")
