"""`/compact` and `/context`, and the runtime's own state restated after a summary."""

from tui_agent.agent.context.report import context_report
from tui_agent.agent.context.token_budget import Prefix
from tui_agent.config.resources import prompt
from tui_agent.domain.agent_state import AgentState
from tui_agent.domain.agents import ROOT
from tui_agent.domain.commands.slash import SlashReply
from tui_agent.session.context import SessionContext


def add_compaction_commands(session: SessionContext) -> None:
    state, context, models = session.state, session.agents.context, session.runtime.models

    def prefix() -> Prefix:
        tools = session.gate.toolbox.offered_to(state.root.spec)
        return context.prefix(state.root, [tool.spec for tool in tools])

    async def show(_: str) -> SlashReply:
        model = context.model_of(state.root)
        await models.look_up(model)
        return SlashReply(context_report(state.root, prefix(), models.context_window(model)))

    async def compact(focus: str) -> SlashReply:
        prefix()
        before = context.size(state.root)
        summarised = await session.agents.interruptible(ROOT, context.compact(state.root, focus))
        if summarised is None:
            return SlashReply("Stopped summarising.")
        if not summarised:
            return SlashReply("There is nothing to summarise yet.")
        return SlashReply(
            f"Summarised: about {before:,} tokens are now {context.size(state.root):,}."
        )

    def plan(agent: AgentState) -> str:
        if agent.spec.id != ROOT or state.plan is None:
            return ""
        facts = {"revision": state.plan.revision, "plan": state.plan.as_markdown()}
        return prompt(__name__, "plan_restated", **facts)

    context.offload_folder.folder = session.output_folder
    context.reminders.append(plan)
    session.slash.add("context", "Show what fills the context window", show)
    session.slash.add("compact", "Summarise the conversation so far", compact, "[WHAT TO KEEP]")
