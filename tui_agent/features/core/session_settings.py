"""The session's model, effort, permission mode and title."""

from tui_agent.domain.access import MODES, parse_mode
from tui_agent.domain.commands.session import RenameSession, SetEffort, SetMode, SetModel
from tui_agent.domain.commands.slash import SlashOption, SlashReply
from tui_agent.domain.effort import EFFORTS, parse_effort
from tui_agent.domain.errors import Refusal
from tui_agent.domain.events.session import EffortChanged, ModeChanged, ModelChanged, SessionRenamed
from tui_agent.domain.text import one_line
from tui_agent.features.core.run_prompt import apply_prompt_options
from tui_agent.session.context import SessionContext, Step
from tui_agent.store.sessions import list_sessions


def add_session_settings(session: SessionContext) -> Step:
    """Returns the opening step that applies this run's model, effort, mode and system prompt."""
    handlers = _Handlers(session)
    session.router.on(SetModel, handlers.set_model)
    session.router.on(SetEffort, handlers.set_effort)
    session.router.on(SetMode, handlers.set_mode)
    session.router.on(RenameSession, handlers.rename)
    session.slash.add("model", "Show or change the model", handlers.model_command, "[PROVIDER/ID]")
    session.slash.add("effort", "Change the reasoning effort", handlers.effort_command, "[LEVEL]")
    session.slash.add("mode", "Change the permission mode", handlers.mode_command, "[MODE]")
    session.slash.add("rename", "Give the session a title", handlers.rename_command, "TITLE")
    return handlers.apply_options


class _Handlers:
    def __init__(self, session: SessionContext) -> None:
        self._session, self._runtime, self._policy = session, session.runtime, session.policy
        self._journal, self._state = session.journal, session.state

    async def apply_options(self) -> None:
        runtime, state = self._runtime, self._state
        apply_prompt_options(self._session)
        if runtime.options.effort:
            await self.set_effort(SetEffort(runtime.options.effort))
        model = runtime.chosen_model or state.model or runtime.default_model
        if model != state.model:
            await self._journal.record(ModelChanged(model))
        # Bypass is never inherited from a stored session: each run has to ask for it.
        inherited = runtime.default_mode if state.mode == "bypass" else state.mode
        await self.set_mode(SetMode(parse_mode(runtime.options.permission_mode or inherited)))

    async def set_model(self, command: SetModel) -> None:
        model = self._runtime.models.full_name(command.model)
        self._runtime.models.provider(model)
        await self._journal.record(ModelChanged(model))

    async def set_effort(self, command: SetEffort) -> None:
        level = parse_effort(command.level)
        effort = "" if level == "default" else level
        if effort != self._state.effort:
            await self._journal.record(EffortChanged(effort))

    async def effort_command(self, level: str) -> SlashReply:
        if level:
            await self.set_effort(SetEffort(level))
        options = () if level else tuple(SlashOption(each, f"/effort {each}") for each in EFFORTS)
        return SlashReply(f"The effort is `{self._state.effort or 'default'}`.", options)

    async def set_mode(self, command: SetMode) -> None:
        if command.mode != self._state.mode:
            await self._journal.record(ModeChanged(command.mode))

    async def rename(self, command: RenameSession) -> None:
        if not command.title.strip():
            raise Refusal("Give the new title, as in /rename CSV export.")
        await self._journal.record(SessionRenamed(one_line(command.title)))

    async def model_command(self, model: str) -> SlashReply:
        if model:
            await self.set_model(SetModel(model))
        others = () if model else await self._other_models()
        options = tuple(SlashOption(each, f"/model {each}") for each in others)
        return SlashReply(f"The model is `{self._state.model or 'not set'}`.", options)

    async def _other_models(self) -> list[str]:
        """Those that this project's sessions use, the latest first, and then the configured."""
        runtime, settings = self._runtime, self._runtime.models.settings
        used = (row.model for row in await list_sessions(runtime.log.database))
        known = (*used, runtime.default_model, settings.fallback_model, *settings.models)
        return [each for each in dict.fromkeys(known) if each and each != self._state.model]

    async def mode_command(self, name: str) -> SlashReply:
        if not name:
            return SlashReply(options=tuple(SlashOption(mode, f"/mode {mode}") for mode in MODES))
        await self.set_mode(SetMode(parse_mode(name)))
        limited = self._state.mode == "auto" and not self._policy.sandboxed
        warning = " There is no sandbox, so commands still ask." if limited else ""
        return SlashReply(f"The permission mode is `{self._state.mode}`.{warning}")

    async def rename_command(self, title: str) -> SlashReply:
        await self.rename(RenameSession(title))
        return SlashReply()
