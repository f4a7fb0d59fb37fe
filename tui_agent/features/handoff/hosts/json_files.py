"""Our entries in a host's JSON file."""

from collections.abc import Iterator
from typing import Any

from tui_agent.domain.base import Json
from tui_agent.features.handoff.hosts.catalogue import SERVER, HostFile, is_ours
from tui_agent.features.handoff.hosts.json_text import JsonText, Keys


class JsonFile:
    """`empties` holds the containers that were there but empty before set-up, by their keys."""

    def __init__(self, text: str, newline: str, wanted: HostFile, empties: dict[str, str]) -> None:
        self._json = JsonText(
            text, newline, comments=wanted.comments, trailing_commas=wanted.trailing_commas
        )
        self._wanted, self._empties, self._servers = wanted, empties, wanted.servers_key
        document = self._json.document
        _require(document, dict, "the file")
        if wanted.server:
            _require(document.get(self._servers, {}), dict, self._servers)
        if wanted.hooks:
            _require(document.get("hooks", {}), dict, "hooks")
            for event, _ in wanted.hooks:
                _require(document.get("hooks", {}).get(event, []), list, f"hooks.{event}")

    @property
    def text(self) -> str:
        return self._json.text

    @property
    def server(self) -> Any:
        return (
            self._json.document.get(self._servers, {}).get(SERVER) if self._wanted.server else None
        )

    @property
    def hooks(self) -> list[tuple[str, Json]]:
        return [(str(keys[1]), item) for keys, item in self._our_handlers()]

    def add_server(self, server: Json) -> None:
        self._add((self._servers,), server, SERVER)

    def add_hook(self, event: str, item: Json) -> None:
        self._add(("hooks", event), item, None)

    def remove_server(self) -> None:
        self._remove((self._servers, SERVER))

    def remove_hooks(self) -> None:
        for keys, _ in reversed(list(self._our_handlers())):
            self._remove(keys)

    def _our_handlers(self) -> Iterator[tuple[Keys, Json]]:
        """A group counts as ours only while nobody has added a handler of their own to it."""
        events = self._json.document.get("hooks", {}) if self._wanted.hooks else {}
        for event, items in events.items():
            for index, item in enumerate(items if isinstance(items, list) else ()):
                group = item.get("hooks") if isinstance(item, dict) else None
                handlers = group if isinstance(group, list) and group else [item]
                if all(map(is_ours, handlers)):
                    yield ("hooks", event, index), item
                    continue
                for place, handler in enumerate(handlers):
                    if is_ours(handler):
                        yield ("hooks", event, index, "hooks", place), item | {"hooks": [handler]}

    def _add(self, keys: tuple[str, ...], value: Any, name: str | None) -> None:
        container = self._json.document
        for depth, key in enumerate(keys):
            if key not in container:
                self._add(keys[:depth], _nested(keys[depth + 1 :], value, name), key)
                return
            container = container[key]
        if not container:
            self._empties["/".join(keys)] = self._json.inside(keys)
        self._json.append(keys, value, name)

    def _remove(self, keys: Keys) -> None:
        self._json.delete(keys)
        parent = keys[:-1]
        was = self._empties.get("/".join(map(str, parent)))
        if self._json.inside(parent).strip():
            return
        if was is not None or not parent:
            self._json.set_inside(parent, "" if was is None or was.strip() else was)
        else:
            self._remove(parent)


def _nested(keys: tuple[str, ...], value: Any, name: str | None) -> Any:
    if keys:
        return {keys[0]: _nested(keys[1:], value, name)}
    return [value] if name is None else {name: value}


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must hold {'a list' if kind is list else 'an object'}")
