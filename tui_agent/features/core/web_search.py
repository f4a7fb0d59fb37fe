"""The `web_search` tool, which uses a SearXNG instance or the model provider's hosted search."""

from datetime import date
from functools import partial

from tui_agent.config.model_services import hosted_search_price
from tui_agent.config.resources import prompt
from tui_agent.config.sections.web_search import WebSearchSettings
from tui_agent.domain.access import Consent
from tui_agent.domain.agents import AgentSpec
from tui_agent.domain.base import Data
from tui_agent.domain.errors import Refusal
from tui_agent.domain.messages import AssistantMessage, UserMessage
from tui_agent.domain.text import clip, counted, encodable, fenced, one_line, printable
from tui_agent.domain.web_sources import Source, distinct_sources, list_sources
from tui_agent.features.core.side_requests import side_request
from tui_agent.providers.contract import Reply, Request
from tui_agent.session.context import SessionContext
from tui_agent.tools.contract import Action, Context, Output, Tool

LONGEST_QUERY = 500
LONGEST_ANSWER = 10_000
HOSTED_SECONDS = 180


class SearchArguments(Data, frozen=True):
    query: str


class WebSearch(Tool[SearchArguments]):
    name, arguments, parallel = "web_search", SearchArguments, True

    def __init__(self, session: SessionContext) -> None:
        self._session, self._settings = session, session.runtime.settings[WebSearchSettings]

    def is_available(self, agent: AgentSpec) -> bool:
        if self._settings.searxng:
            return True
        if self._settings.hosted is not None:
            return self._settings.hosted
        return self._usual_price(self._model_of(agent)) is not None

    async def prepare(self, arguments: SearchArguments, context: Context) -> Action:
        query, searxng = " ".join(encodable(arguments.query).split()), self._settings.searxng
        if not 0 < len(query) <= LONGEST_QUERY:
            raise Refusal(f"A query has 1 to {LONGEST_QUERY} characters.")
        model = self._model_of(context.agent)

        async def run() -> Output:
            if searxng:
                from tui_agent.tools.searxng import search_searxng

                return _output("", await search_searxng(searxng, query))
            return await self._search_hosted(query, model, context.agent)

        engine = "SearXNG" if searxng else f"the web search of {model.partition('/')[0]}"
        need = Consent(f"it sends the query to {engine}", in_plan_mode=True)
        return Action(run, (need,), "search the web", query)

    async def _search_hosted(self, query: str, model: str, agent: AgentSpec) -> Output:
        """The request holds the query alone, so the search sees nothing of the conversation."""
        system = prompt(__name__, "hosted_search", today=date.today())
        request = Request(model, system, [UserMessage(query)], web_search=True)
        cost_of = partial(self._cost, model)
        try:
            reply = await side_request(self._session, request, HOSTED_SECONDS, agent.id, cost_of)
        except TimeoutError:
            raise Refusal(f"The search did not finish within {HOSTED_SECONDS} seconds.") from None
        found = reply.search
        if found.error and not found.sources:
            raise Refusal(f"The provider's search failed: {one_line(found.error, 200)}.")
        if not (found.count or found.sources):  # The text would be the model's own guess.
            raise Refusal("The provider ran no search. It may have none for this model.")
        return _output(AssistantMessage(reply.parts).text, list(found.sources))

    def _cost(self, model: str, reply: Reply) -> float | None:
        price = self._usual_price(model) if self._settings.price is None else self._settings.price
        if reply.usage.cost is None:
            return None
        return reply.usage.cost + reply.search.count * (price or 0)

    def _usual_price(self, model: str) -> float | None:
        return hosted_search_price(model, self._session.runtime.models.settings.providers)

    def _model_of(self, agent: AgentSpec) -> str:
        return self._session.runtime.models.full_name(agent.role.model or self._session.state.model)


def _output(answer: str, found: list[Source]) -> Output:
    sources, answer = distinct_sources(found), clip(printable(answer).strip(), LONGEST_ANSWER)
    if not (sources or answer):
        return Output("The search found nothing.", "no results")
    parts = (answer, f"Sources:\n{list_sources(sources)}" if sources else "")
    text = fenced("\n\n".join(filter(None, parts)))
    return Output(prompt(__name__, "search_results", results=text), counted(len(sources), "source"))
