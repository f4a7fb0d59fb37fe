"""The questions of /connect: which service, where, with what key, and which model."""

import asyncio
import os
import re
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace  # noqa: TID251
from typing import Any, ClassVar, TypeVar

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from tui_agent.config.credentials import stored_key
from tui_agent.config.model_services import BUILT_IN_PROVIDERS, SERVICES, ModelService
from tui_agent.config.sections.models import ModelSettings, Protocol, ProviderSettings
from tui_agent.domain.commands.session import SetModel
from tui_agent.domain.errors import ConfigError
from tui_agent.domain.text import printable
from tui_agent.runtime.connections import (
    ProviderConnection,
    address_of,
    full_address,
    key_variables,
    list_models,
    provider_settings,
    save_connection,
    try_model,
)
from tui_agent.ui.controller import PickerRow, UiController
from tui_agent.ui.screens.dialog import Dialog

T = TypeVar("T")

_OTHER = ModelService("", "Another address", local=True)
_PROTOCOLS: list[PickerRow[Protocol]] = [
    PickerRow("openai-chat", "OpenAI Chat Completions", "what most servers speak"),
    PickerRow("openai", "OpenAI Responses"),
    PickerRow("anthropic", "Anthropic Messages"),
]


class _BackedOut(Exception):
    pass


def _given(answer: T | None) -> T:
    if answer is None:
        raise _BackedOut
    return answer


class _Waiting(Dialog[bool]):
    """Stays up while `work` runs, and after it if it is refused. True means that it succeeded."""

    DEFAULT_CSS = "_Waiting > .box { padding: 1 2; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "again")]

    def __init__(self, text: str, work: asyncio.Task[Any]) -> None:
        super().__init__()
        self._work, self._words = work, Static(Content(printable(text)))

    def compose(self) -> ComposeResult:
        yield self.box("Connect", [("esc", "give up")], self._words)

    def on_mount(self) -> None:
        self._work.add_done_callback(lambda _: self.call_later(self._finished))

    def action_again(self) -> None:
        if self._work.done():
            self.close(False)

    def _finished(self) -> None:
        if self._work.cancelled():
            return
        if problem := self._work.exception():
            advice = "\n\nNothing was saved. Press Enter to try again."
            self._words.update(Content.assemble((f"✗ {printable(str(problem))}", "$error"), advice))
        else:
            self.close(True)


class ConnectGuide:
    """The series of dialogs with which `/connect` sets up a provider."""

    def __init__(self, controller: UiController) -> None:
        self._controller = controller
        self._configured = controller.runtime.settings[ModelSettings].providers

    async def run(self) -> None:
        with suppress(_BackedOut):
            rows = [self._row(each) for each in SERVICES.values()]
            rows.append(PickerRow(_OTHER, _OTHER.label, "any compatible server"))
            service = _given(await self._controller.pick("Connect to", rows))
            connection, model = self._known(service), ""
            while not model:
                connection = await self._completed(service, connection)
                model = await self._working_model(service, connection)
            as_usual = (
                service is not _OTHER and connection.settings == self._known(service).settings
            )
            built_in = as_usual and connection.name not in self._configured
            save_connection(self._controller.runtime, connection, model, built_in=built_in)
            await self._controller.session.send(SetModel(model))
            self._controller.say(f"Connected. {model} is now the default model.")

    def _row(self, service: ModelService) -> PickerRow[ModelService]:
        try:
            return PickerRow(service, service.label, self._address(service))
        except ConfigError:  # One bad address must not stand in the way of the other services.
            return PickerRow(service, service.label, "its address is no URL")

    def _known(self, service: ModelService) -> ProviderConnection:
        if service.name in BUILT_IN_PROVIDERS or service.name in self._configured:
            return ProviderConnection(
                service.name, provider_settings(service.name, self._configured)
            )
        return ProviderConnection(service.name, ProviderSettings(service.address))

    def _address(self, service: ModelService) -> str:
        """Where the service is now, or nothing if the user has yet to say."""
        known = self._known(service)
        return known.address if service.address else known.settings.base_url

    async def _completed(
        self, service: ModelService, last: ProviderConnection
    ) -> ProviderConnection:
        """Ask for what is not known. What was typed last time is offered again."""
        name, settings = last.name, last.settings
        if service.local or not service.address:
            address = await self._ask_address(service, settings.base_url)
            protocol = settings.protocol
            if service is _OTHER:
                protocol = _given(
                    await self._controller.pick("Which protocol does it speak?", _PROTOCOLS)
                )
                name = await self._ask_name(name)
            settings = msgspec.structs.replace(settings, base_url=address, protocol=protocol)
        connection = ProviderConnection(name, settings)
        renamed = msgspec.structs.replace(service, name=name)
        moved = self._address(renamed) not in ("", connection.address)
        for variable in () if moved else key_variables(name, self._configured):
            if key := os.environ.get(variable, "").strip():
                return replace(connection, key=key, variable=variable)
        known = (last.key if last.address == connection.address else "") or stored_key(
            connection.address
        )
        hint = "Enter keeps the key that it has" if known else "Paste the key"
        hint += ", or leave it empty" if service.local and not known else ""
        typed = await self._controller.ask(
            f"Key for {address_of(settings)}", hint=hint, secret=True
        )
        return replace(connection, key=_given(typed).strip().strip("\"'") or known)

    async def _ask_address(self, service: ModelService, typed: str) -> str:
        hint = "http://localhost:8000/v1" if service.local else "https://NAME.openai.azure.com"
        while True:
            typed = _given(await self._controller.ask("Address", typed, hint=hint))
            with self._controller.reporting():
                return full_address(typed, service.base_path)

    async def _ask_name(self, typed: str) -> str:
        title = "A name for it, as in NAME/model"
        while True:
            typed = (
                _given(await self._controller.ask(title, typed, hint="local")).strip() or "local"
            )
            if re.fullmatch(r"[A-Za-z0-9_-]+", typed) and typed not in BUILT_IN_PROVIDERS:
                return typed
            title = "Use letters, digits, - or _, and not the name of a listed service"

    async def _working_model(self, service: ModelService, connection: ProviderConnection) -> str:
        """Empty after a failure, which the user has seen."""
        listing = await self._waited(f"Asking {connection.address}…", list_models(connection))
        if listing is None:
            return ""
        listed = listing.result() if service.lists_models else []
        rows = [*(PickerRow(each, each) for each in listed), PickerRow("", "Type a model's id")]
        chosen = _given(await self._controller.pick("Model", rows)) if listed else ""
        while not chosen:
            chosen = _given(await self._controller.ask("The model's id")).strip()
        model = f"{connection.name}/{chosen}"
        return (
            model if await self._waited(f"Trying {chosen}…", try_model(connection, model)) else ""
        )

    async def _waited(self, text: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T] | None:
        task = asyncio.create_task(work)
        try:
            return task if _given(await self._controller.show(_Waiting(text, task))) else None
        finally:
            task.cancel()
