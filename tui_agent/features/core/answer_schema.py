"""`--json-schema`: the root's last words must be JSON that fits a schema."""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from tui_agent.agent.hooks import TurnHooks, TurnStopped
from tui_agent.agent.manager import AgentManager
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.errors import ConfigError, Refusal
from tui_agent.domain.state import SessionState
from tui_agent.domain.tasks import WORKING
from tui_agent.domain.text import encodable, one_line

MAX_CORRECTIONS = 3
_FENCED = re.compile(r"^```\w*\n(.*?)\n```", re.DOTALL | re.MULTILINE)


class AnswerSchema:
    def __init__(self, document: Mapping[str, Any]) -> None:
        import jsonschema
        from referencing import Registry

        if not isinstance(document, dict):
            raise ConfigError('--json-schema must be an object, such as {"type": "object"}.')
        kind = jsonschema.validators.validator_for(document)
        try:
            kind.check_schema(document)
        except jsonschema.SchemaError as error:
            problem = f"{error.json_path}: {one_line(error.message, 300)}"
            raise ConfigError(f"--json-schema is not a valid schema. {problem}") from None
        self.document = document
        self._validator = kind(document, registry=Registry())  # Empty, so no `$ref` is fetched.

    def read(self, text: str) -> Any:
        from referencing.exceptions import Unresolvable

        value = _json_in(text)
        try:
            errors = list(islice(self._validator.iter_errors(value), 5))
        except Unresolvable as error:
            raise ConfigError(f"--json-schema refers to {error.ref}, which is not in it.") from None
        if errors:
            problems = "; ".join(f"{e.json_path}: {one_line(e.message, 300)}" for e in errors)
            raise Refusal(f"The answer does not fit the schema. {problems}")
        return value


class AnswerCheck(TurnHooks):
    def __init__(self, schema: AnswerSchema, state: SessionState, agents: AgentManager) -> None:
        self._schema, self._state, self._agents = schema, state, agents
        self._request = prompt(__name__, "answer_schema", schema=json.dumps(schema.document))
        self._asked = False
        self._corrections = 0

    def reminder(self, agent: AgentState) -> str:
        return self._request if agent.spec.id == ROOT else ""

    async def before_turn(self, agent: AgentState) -> None:
        if agent.spec.id != ROOT:
            return
        self._corrections = 0
        if not self._asked:
            self._asked = True
            await self._agents.tell(ROOT, self._request, "note")

    async def before_stop(self, agent: AgentState) -> None:
        tasks = self._state.tasks
        if agent.spec.id != ROOT or any(task.status in WORKING for task in tasks):
            return
        try:
            self._schema.read(agent.last_text)
        except ConfigError:
            raise
        except Refusal as misfit:
            self._corrections += 1
            if self._corrections > MAX_CORRECTIONS:
                detail = f"No answer met --json-schema. {misfit}"
                raise TurnStopped("failed", detail, "schema_corrections") from None
            await self._agents.tell(ROOT, f"{misfit}\n\n{self._request}")


def _json_in(text: str) -> Any:
    def no_constant(name: str) -> None:
        raise ValueError(f"{name} is no JSON")

    fenced = _FENCED.findall(text)
    try:
        value = json.loads(fenced[-1] if fenced else text, parse_constant=no_constant)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The answer is not JSON: {error}.") from None
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))
