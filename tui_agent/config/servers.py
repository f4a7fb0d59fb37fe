"""Finds a project's running server by its address file.

`--attach` reads it, so this module imports little.

The server holds a lock on the file. One left by a killed server is therefore known to be stale, and
its token never goes to whatever has the port now.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tui_agent.config.paths import Project, servers_dir
from tui_agent.domain.errors import ConfigError, Refusal

HOST = "127.0.0.1"


class Address(NamedTuple):
    port: int
    token: str
    hosts: tuple[str, ...] = ()  # The names of the user's tunnels.

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def link(self) -> str:
        """The address for a browser.

        The token is in the fragment, which a browser sends to no server.
        """
        from urllib.parse import quote

        return f"{self.url}/#token={quote(self.token, safe='')}"


def parse_port(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
        raise ConfigError(f"{text!r} is no port. Give a number from 0 to 65535.")
    return int(text)


def parse_host(text: str) -> str:
    """A tunnel's host as a browser sends it. The tunnel's whole address is accepted too."""
    host = text.strip().lower().removeprefix("https://").removesuffix("/").removesuffix(":443")
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*(:\d{1,5})?", host):
        raise ConfigError(
            f"{text!r} is not a host name. Give the exact name of your HTTPS tunnel, such as "
            "agent.example.com, without a wildcard or a path."
        )
    return host


def find_server(project: Project) -> Address | None:
    try:
        with _address_file(project).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return Address(**json.load(file))
    except (OSError, ValueError):
        pass
    return None


def refuse_if_served(project: Project) -> None:
    if running := find_server(project):
        raise Refusal(f"This project is being served already, at {running.url}.")


@contextmanager
def announced(project: Project, address: Address) -> Iterator[None]:
    path = _address_file(project)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal("Another tui-agent is starting to serve this project.") from None
        os.fchmod(file.fileno(), 0o600)
        file.truncate()
        json.dump({"port": address.port, "token": address.token}, file)
        file.flush()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _address_file(project: Project) -> Path:
    return servers_dir() / f"{project.data_dir.name}.json"
