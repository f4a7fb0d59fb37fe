"""How deeply JSON from outside may nest.

Python can parse a value that it then cannot encode or walk, from a place with a deeper stack.
"""

MAX_DEPTH = 100


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner: list[object] = []
        for each in level:
            if isinstance(each, dict | list):
                inner += each.values() if isinstance(each, dict) else each
        if not (level := inner):
            return False
    return True
