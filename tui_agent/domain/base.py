"""The base of all plain data, and identifiers."""

import os
from typing import Any

import msgspec
from msgspec import Struct

Json = dict[str, Any]


class Data(Struct, frozen=True):
    """An immutable value that can be stored. A field added later needs a default."""


def new_id(length: int = 12) -> str:
    return os.urandom(length // 2).hex()


def as_plain_json(value: object) -> Any:
    """A value as it reads back from JSON. `msgspec.to_builtins` would keep its tuples."""
    return msgspec.json.decode(msgspec.json.encode(value))
