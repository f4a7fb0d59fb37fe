"""A session's work, told so that another agent can carry on."""

import re
from collections.abc import Iterator, Sequence

from tui_agent.domain.messages import AssistantMessage, ToolCall, ToolResult
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import CLOSED
from tui_agent.features.handoff.text import clean_for_ledger

_CHECK = re.compile(r"(?i)\b(\w*tests?|check|lint|mypy|tsc|[jv]\w*est|rspec|tox)\b")
_CHECKS_SHOWN = 3
_NEXT_PART = re.compile(r" \| (?=(Goal|Tests|Changed files|Plan): )")


def summarise_session(
    state: SessionState, changed: Sequence[str], next_step: str, goal: str = ""
) -> str:
    """Summarise a session's work for the agent that takes it over.

    Each part has its own limit, so that together they fit a task's evidence.
    """
    parts = (
        ("Next step", next_step or _next_step(state), 350),
        ("Goal", state.plan.goal if state.plan else goal or _first_prompt(state), 300),
        ("Tests", "; ".join(_checks(state)) or "none were run", 350),
        ("Changed files", ", ".join(changed) or "none", 330),
        ("Plan", "; ".join(_progress(state)) or "none", 600),
    )
    return " | ".join(f"{label}: {clean_for_ledger(text, limit)}" for label, text, limit in parts)


def in_lines(evidence: str) -> str:
    """Split a summary into lines for a person to read, leaving a command's pipes alone."""
    return _NEXT_PART.sub("\n", evidence)


def _first_prompt(state: SessionState) -> str:
    return next(iter(state.root.prompts), state.title)


def _next_step(state: SessionState) -> str:
    steps = [
        f"finish {t.id} ({t.status}): {t.title}" for t in state.tasks if t.status not in CLOSED
    ]
    steps += [todo.content for todo in state.root.todos if todo.status != "completed"]
    last_words = state.root.last_text
    return steps[0] if steps else f"not stated; the agent last said: {last_words or 'nothing'}"


def _progress(state: SessionState) -> Iterator[str]:
    for task in sorted(state.tasks, key=lambda task: task.status in CLOSED):
        line = f"{task.id} {task.status}: {task.title}"
        if task.status not in CLOSED and (child := state.agents.get(task.agent_id)):
            line += f" (unmerged, in {child.spec.workspace})"
        yield line
    yield from (f"{todo.status}: {todo.content}" for todo in state.root.todos)


def _checks(state: SessionState) -> Iterator[str]:
    """The root's latest runs of each test command, then what verified the reports."""
    commands: dict[str, str] = {}
    results: dict[str, ToolResult] = {}
    for message in state.root.history:
        if isinstance(message, AssistantMessage):
            calls = (p for p in message.parts if isinstance(p, ToolCall) and p.name == "bash")
            commands |= {call.id: str(call.input.get("command", "")) for call in calls}
        elif isinstance(message, ToolResult) and _CHECK.search(commands.get(message.call_id, "")):
            results.pop(commands[message.call_id], None)
            results[commands[message.call_id]] = message
    for command, result in list(reversed(results.items()))[:_CHECKS_SHOWN]:
        ending = clean_for_ledger(" ".join(result.text.strip().splitlines()[-2:]), 80)
        yield f"`{clean_for_ledger(command, 80)}` {result.status} ({ending})"
    for task in state.tasks:
        if task.report and (check := task.report.check) and check.ran:
            yield f"{task.id}: `{check.command}` {'passed' if check.passed else 'failed'}"
