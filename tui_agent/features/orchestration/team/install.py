"""Installs the blackboard, teammates, and candidates that compete for one task."""

import asyncio
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tui_agent.agent.hooks import TurnHooks
from tui_agent.config.sections.workspaces import WorkspaceSettings
from tui_agent.domain.agents import ROOT
from tui_agent.domain.board import USER, Post
from tui_agent.domain.commands import plan as commands
from tui_agent.domain.commands.landing import ReviewTask
from tui_agent.domain.commands.plan import PickCandidate
from tui_agent.domain.commands.session import Prompt
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.contests import Deliverable
from tui_agent.domain.errors import Refusal
from tui_agent.domain.inbox import Answer, InboxItem
from tui_agent.domain.teammates import Teammate
from tui_agent.domain.text import clip
from tui_agent.features.core.user_mentions import mentioned_files, read_arguments
from tui_agent.features.orchestration.plan.roles import stall_seconds
from tui_agent.features.orchestration.plan.task_transitions import APPROVAL_TOPIC, TaskTransitions
from tui_agent.features.orchestration.services import Services
from tui_agent.features.orchestration.team.approvals import APPROVE, Approvals
from tui_agent.features.orchestration.team.blackboard import Blackboard, PostDraft
from tui_agent.features.orchestration.team.board_tools import (
    EXCERPT_BYTES,
    BoardPostTool,
    BoardReadTool,
    require_attachable,
)
from tui_agent.features.orchestration.team.candidate_tool import CandidateTool
from tui_agent.features.orchestration.team.candidates import Contests
from tui_agent.features.orchestration.team.entrants import EntrantReader
from tui_agent.features.orchestration.team.post_delivery import LatePosts
from tui_agent.features.orchestration.team.teammate_tool import TeammateTool
from tui_agent.features.orchestration.team.teammates import Teammates
from tui_agent.features.orchestration.team.unanswered import UnansweredQuestions
from tui_agent.session.context import PromptFilter, SessionContext, Step
from tui_agent.tools.gate import scope_of

_TEAM_USAGE = "[add NAME [ROLE] [--approve] | stop NAME]"
_CANDIDATES_USAGE = "[TASK [--proposal] [ROLE ROLE [--]] [ANGLE | ANGLE]]"


class TeamParts(NamedTuple):
    late_posts: TurnHooks
    teammates: Teammates
    forward_prompt: PromptFilter
    resume_contests: Step
    watch_questions: Step


def install(session: SessionContext, services: Services) -> TeamParts:
    async def forward(prompt: Prompt) -> Prompt:
        """A prompt for a teammate goes to the task that it is working on."""
        task = session.state.task_in_hand(prompt.agent_id)
        at_work = task is not None and task.status == "running"
        return replace(prompt, agent_id=task.agent_id) if task and at_work else prompt

    board = Blackboard(session.journal)
    _add_blackboard(session, board)
    wait_limit = partial(stall_seconds, session.runtime)
    questions = UnansweredQuestions(
        session.journal, session.background, wait_limit, lambda: session.inbox.attended
    )
    return TeamParts(
        late_posts=LatePosts(session.journal),
        teammates=_add_teammates(session, services, board),
        forward_prompt=forward,
        resume_contests=_add_candidates(session, services).resume,
        watch_questions=questions.start,
    )


def _add_blackboard(session: SessionContext, board: Blackboard) -> None:
    async def mark_read(_: commands.MarkBoardRead) -> None:
        await board.read(USER)

    async def post(command: commands.PostToBoard) -> Post:
        """As in a prompt, `@path` attaches that file."""
        root, excerpts = session.state.root.spec, []
        named = await asyncio.to_thread(mentioned_files, command.message, Path(root.cwd))
        files = [file for file in named if not board.resolve_address(file.path)]
        require_attachable(len(files))
        for file in files:
            read = await session.gate.perform(
                root, scope_of(root), "read_file", read_arguments(file)
            )
            excerpts.append(clip(read.text, EXCERPT_BYTES))
        paths = tuple(file.path for file in files)
        draft = PostDraft(
            command.message, command.kind, command.reply_to, (), paths, tuple(excerpts)
        )
        return await board.post(USER, draft)

    session.gate.toolbox.add(BoardPostTool(board), BoardReadTool(board))
    session.router.on(commands.PostToBoard, post)
    session.router.on(commands.MarkBoardRead, mark_read)


def _add_teammates(session: SessionContext, services: Services, board: Blackboard) -> Teammates:
    state, approvals = session.state, Approvals(session.journal)
    team = Teammates(
        session.journal,
        session.agents,
        session.background,
        services.dispatcher,
        session.roles,
    )

    async def answer(item: InboxItem, given: Answer) -> None:
        await approvals.answer(item.task_id, given.choice == APPROVE.id, given.text, by_user=True)

    async def slash(line: str) -> SlashReply:
        words = line.split()
        match [word for word in words if word != "--approve"]:
            case []:
                return SlashReply(team.roster())
            case ["add", name, *role] if len(role) < 2:
                mate = Teammate(name, "".join(role) or "general", "", "--approve" in words)
                await team.spawn(mate)
                notice = f"Teammate {name} has joined."
            case ["stop", name]:
                notice = await team.shut_down(name)
            case _:
                raise Refusal(f"Usage: /team {_TEAM_USAGE}")
        await session.agents.tell(ROOT, f"At the user's request: {notice}", "note")
        return SlashReply(notice)

    session.gate.toolbox.add(TeammateTool(state, team, approvals, board))
    session.inbox.on_answer(APPROVAL_TOPIC, answer)
    session.slash.add("team", "List, add or stop teammates", slash, _TEAM_USAGE)
    return team


def _add_candidates(session: SessionContext, services: Services) -> Contests:
    tasks = TaskTransitions(session.journal)
    shared = session.runtime.settings[WorkspaceSettings].shared
    reader = EntrantReader(session.roles, session.runtime.models)
    contests = Contests(session.journal, session.background, reader, isolated=not shared)

    async def pick(command: PickCandidate) -> None:
        if not tasks.plan.open_contest(tasks.plan.task(command.task_id)):
            raise Refusal(f"Task {command.task_id} is not a candidate in an open contest.")
        approval = ReviewTask(command.task_id, "approve", command.rationale)
        await services.reviews.decide(approval, by_user=True)

    async def slash(line: str) -> SlashReply:
        words = [word for word in line.split() if word != "--proposal"]
        if not words:
            fresh = [t for t in tasks.plan.tasks if t.status == "pending" and not t.contest]
            options = tuple(SlashOption(t.id, f"/candidates {t.id}", t.title) for t in fresh)
            options += tuple(
                SlashOption(contest.id, f"/candidates {contest.id}", "Compare its candidates")
                for contest in tasks.plan.contests
            )
            return SlashReply("" if options else "No task is waiting to start.", options)
        task_id, *rest = words
        if line.split() == [task_id] and (table := contests.comparison(task_id)):
            return SlashReply(table)
        deliver: Deliverable = "proposal" if "--proposal" in line.split() else "code"
        names = await contests.start(task_id, *reader.split(rest), deliver)
        notice = f"{names} replace {task_id}, as candidates."
        await session.agents.tell(ROOT, f"At the user's request: {notice}", "note")
        return SlashReply(f"{notice} Dispatching one starts them all.")

    session.slash.add(
        "candidates",
        "Let agents or models compete for a task, or compare them",
        slash,
        _CANDIDATES_USAGE,
    )
    session.gate.toolbox.add(CandidateTool(tasks, contests, services.reviews))
    session.router.on(PickCandidate, pick)
    return contests
