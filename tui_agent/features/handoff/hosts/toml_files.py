"""Our entries in a host's TOML file.

They are whole tables at its end. No comments fence them in, because a host that adds a table of
its own may put it before a closing comment.
"""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tui_agent.domain.base import Json
from tui_agent.features.handoff.hosts.catalogue import SERVER, HostFile, is_ours

SERVERS = "mcp_servers"
# The line break before a header, and the table up to its last line that is no comment.
_TABLE = re.compile(r"(\r?\n|\A)[ \t]*\[.*(?:(?:\n[ \t\r]*(?:#.*)?)*\n[ \t]*[^\s#\[].*)*\n?")
_HEADER = re.compile(r"(?:\r?\n|\A)(?=[ \t]*\[)")


class TomlFile:
    def __init__(self, text: str, newline: str, wanted: HostFile, empties: dict[str, str]) -> None:
        self.text, self._newline, self._wanted = text, newline, wanted
        document = tomllib.loads(text)
        if wanted.hooks and not isinstance(document.get("hooks", []), list):
            raise ValueError("hooks must be a list of tables")
        if wanted.server and not isinstance(document.get(SERVERS, {}), dict):
            raise ValueError(f"{SERVERS} must be a table")

    @property
    def server(self) -> Any:
        return (
            tomllib.loads(self.text).get(SERVERS, {}).get(SERVER) if self._wanted.server else None
        )

    @property
    def hooks(self) -> list[tuple[str, Json]]:
        listed = tomllib.loads(self.text).get("hooks", []) if self._wanted.hooks else []
        return [(str(hook.get("event")), hook) for hook in listed if is_ours(hook)]

    def add_server(self, server: Json) -> None:
        if not self._append(f"[{SERVERS}.{SERVER}]", server):
            self._edit(lambda document: document[SERVERS].update({SERVER: _inline(server)}))

    def add_hook(self, event: str, item: Json) -> None:
        if not self._append("[[hooks]]", item):
            self._edit(lambda document: document["hooks"].append(_inline(item)))

    def remove_server(self) -> None:
        self._cut(lambda table: list(table.get(SERVERS, ())) == [SERVER], SERVERS + ".")
        if self.server is not None:
            self._edit(lambda document: document[SERVERS].pop(SERVER))

    def remove_hooks(self) -> None:
        self._cut(lambda table: any(map(is_ours, table.get("hooks", ()))), "[hooks")

        def drop_inline(document: Any) -> None:
            for index in reversed(range(len(document["hooks"]))):
                if is_ours(document["hooks"][index]):
                    del document["hooks"][index]

        if self.hooks:
            self._edit(drop_inline)

    def _append(self, header: str, table: Json) -> bool:
        """Fails where the file holds the parent inline, as in `hooks = []`."""
        import tomlkit

        written = "\n" * bool(self.text) + f"{header}\n{tomlkit.dumps(table)}"
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text := self.text + written.replace("\n", self._newline))
            self.text = text
            return True
        return False

    def _cut(self, ours: Callable[[Json], bool], named: str) -> None:
        for header in reversed(list(_HEADER.finditer(self.text))):
            table = _TABLE.match(self.text, header.start())
            with suppress(tomllib.TOMLDecodeError):  # Then it is only a line of a longer value.
                if table and named in table[0] and ours(tomllib.loads(table[0])):
                    before, after = self.text[: table.start()], self.text[table.end() :]
                    joined = after and before and not before.endswith("\n")
                    tomllib.loads(text := before + (table[1] if joined else "") + after)
                    self.text = text

    def _edit(self, change: Callable[[Any], object]) -> None:
        import tomlkit

        document = tomlkit.parse(self.text)
        change(document)
        self.text = tomlkit.dumps(document)


def _inline(values: Json) -> Any:
    import tomlkit

    table = tomlkit.inline_table()
    table.update(values)
    return table
