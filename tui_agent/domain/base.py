"""The base of all plain data, and identifiers."""

import os
from typing import Any

from msgspec import Struct

Json = dict[str, Any]


class Data(Struct, frozen=True):
    """An immutable value that can be stored. A field added later needs a default."""


def new_id(length: int = 12) -> str:
    return os.urandom(length // 2).hex()
