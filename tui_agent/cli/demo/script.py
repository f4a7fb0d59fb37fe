"""Each agent's next reply, chosen from the state of the session and not from a fixed order."""

from collections.abc import Sequence
from itertools import takewhile

from tui_agent.cli.demo.story import PROJECT, STORY, Child, Move
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.base import new_id
from tui_agent.domain.board import USER
from tui_agent.domain.messages import AssistantMessage, Part, Text, ToolCall, ToolResult
from tui_agent.domain.plan import Plan
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import CLOSED, IN_REVIEW, WORKING, Task

_LINES = STORY.lines


class ReplyChooser:
    """A call's id names its move, so the history shows which moves have been made."""

    def __init__(self, state: SessionState, agent: AgentState) -> None:
        self._state, self._agent = state, agent
        history = agent.history
        self._news = list(takewhile(lambda m: not isinstance(m, AssistantMessage), history[::-1]))
        self._said = "\n".join(m.text for m in history if isinstance(m, AssistantMessage))
        self._typed = any(
            getattr(message, "source", "") == "user" and STORY.goal not in message.text
            for message in self._news
        )

    def next_reply(self) -> list[Part]:
        parts = self._as_root() if self._agent.spec.id == ROOT else self._as_child()
        explained = parts == [Text(_LINES["nothing_to_do"])]
        return [Text(_LINES["scripted"]), *parts] if self._typed and not explained else parts

    def _as_root(self) -> list[Part]:
        plan = self._state.plan
        if plan is None:
            return self._next_move("open", STORY.opening) or _reply("plan", STORY.opening[-1])
        if on_board := self._attend_to_board(ROOT):
            return on_board
        if all(task.status in CLOSED for task in plan.tasks):
            return self._final_check(plan)
        if plan.ready and self._typed:
            dispatch = {"tool": "dispatch", "task_ids": [task.id for task in plan.ready]}
            return _reply("again", Move(_LINES["asking_again"], (dispatch,)))
        verdicts = [_verdict(task) for task in plan.tasks if task.status == "reported"]
        fresh = [verdict for verdict in verdicts if verdict not in self._said]
        hint = _hint(plan)
        needed = hint not in self._said or not fresh
        return [Text("\n\n".join([*fresh, hint] if needed else fresh))]

    def _final_check(self, plan: Plan) -> list[Part]:
        landed = "".join(f"{t.attempt}{t.status[0]}" for t in plan.tasks)
        check = Move(_LINES["checking"], ({"tool": "bash", "command": "python3 -m unittest -q"},))
        result = self._result(f"final{landed}")
        if result is None:
            return _reply(f"final{landed}", check)
        outcome = "failed" if result.is_error else "skipped" if "skip" in result.text else "passed"
        return [Text(f"{_LINES[outcome]}\n\n{_LINES['the_end']}")]

    def _as_child(self) -> list[Part]:
        tasks = self._state.tasks
        task = next((t for t in tasks if t.agent_id == self._agent.spec.id), None)
        if task is None or task.status != "running":
            return [Text(_LINES["nothing_to_do"])]
        child = STORY.children.get(task.id)
        if child is None or any(getattr(m, "status", "") == "denied" for m in self._news):
            excuse = _LINES["not_allowed" if child else "unknown_task"]
            return _reply("quit", _report("failed", excuse))
        moves = _moves_for(task, child)
        return (
            self._attend_to_board(task.id, child.answer)
            or self._next_move(f"try{task.attempt}", moves)
            or _reply("report", moves[-1])
        )

    def _attend_to_board(self, name: str, answer: str = "") -> list[Part]:
        board = self._state.board
        if any(name in post.to for post in board.unread(name)):
            return _reply("read", Move("", ({"tool": "board_read"},)))
        for post in board.posts:
            words = _LINES["reply_to_user"] if post.author == USER else answer
            if words and name in post.to and not self._result(f"post{post.id}"):
                call = {"tool": "board_post", "message": words, "reply_to": post.id}
                return _reply(f"post{post.id}", Move("", (call,)))
        return []

    def _next_move(self, name: str, moves: Sequence[Move]) -> list[Part]:
        for number, move in enumerate(moves):
            if not self._result(label := f"{name}_{number}"):
                return _reply(label, move)
        return []

    def _result(self, label: str) -> ToolResult | None:
        """The result of the move's last call. A move that was interrupted is made again."""
        for message in reversed(self._agent.history):
            if isinstance(message, ToolResult) and message.call_id.startswith(f"{label}-"):
                return None if message.status in ("interrupted", "unknown") else message
        return None


def _reply(label: str, move: Move) -> list[Part]:
    calls = [
        ToolCall(f"{label}-{new_id(8)}", each["tool"], {k: each[k] for k in each if k != "tool"})
        for each in move.calls
    ]
    return [Text(move.say), *calls] if move.say else [*calls]


def _moves_for(task: Task, child: Child) -> list[Move]:
    if task.attempt == 1 and child.first_verdict:
        return list(child.first)
    files = child.files | {path: PROJECT.uncommitted[path] for path in child.restores}
    writes = ({"tool": "write_file", "path": path, "content": files[path]} for path in files)
    return [
        *(child.first if task.attempt == 1 else ()),
        Move("", tuple({"tool": "read_file", "path": path} for path in files)),
        Move("", tuple(writes)),
        Move("", ({"tool": "bash", "command": task.verify or "python3 -m unittest -q"},)),
        _report("done", child.summary),
    ]


def _report(status: str, summary: str) -> Move:
    return Move("", ({"tool": "report", "status": status, "summary": summary},))


def _verdict(task: Task) -> str:
    child, report = STORY.children.get(task.id), task.report
    if not (child and report and report.status == "done" and report.check and report.check.passed):
        return _LINES["doubtful"].replace("$task", task.id)
    return (child.first_verdict if task.attempt == 1 else "") or child.verdict


def _hint(plan: Plan) -> str:
    statuses = {task.status for task in plan.tasks}
    if statuses & set(IN_REVIEW):
        return _LINES["review"]
    if statuses & {*WORKING, "rejected"}:
        return _LINES["working"]
    return _LINES["not_started" if plan.ready else "stuck"]
