"""Finds the fields of any object, and makes one of them long, many, deep or huge."""

import copy
import json
import re
from typing import NamedTuple

from . import build

# A mapping with one of these as its only key stands for a string, whose inside has fields too.
TEXTS = {"$json": json.dumps, "$properties": build.properties}
# With another value the object would be of another kind, or somewhere else.
FIXED = re.compile(r"apiVersion|kind|metadata\.namespace|metadata\.labels\.spark-role")
# Just under what the API server allows: of an object, of annotations, of messages and of names.
SIZES = (1_400_000, 250_000, 30_000, 1000, 253, 63)
NUMBERS = (2**63 - 1, 2**31 - 1)
DEPTH = 9900  # Go's JSON stops at 10,000, which is far beyond Python's.
DEEP = "@deep@"


class Case(NamedTuple):
    specimen: str
    path: tuple = ()
    how: str = "plain"
    like: str = ""  # In a mapping, the key whose prefix and value the new entries take.

    def __str__(self):
        return f"{self.specimen} {_dotted(self.path)}: {self.how} {_prefix(self.like)}".strip()


def _dotted(path):
    return ".".join(map(str, path))


def _prefix(key):
    return re.match(r"(.*[./])?", key)[0]


def cases(specimen, value, path=()):
    """Every way to inflate one field of the value."""
    if FIXED.fullmatch(_dotted(path)):
        return
    if isinstance(value, dict):
        if path and not value.keys() & TEXTS.keys():
            yield Case(specimen, path, "deep")
            for like in {_prefix(key): key for key in value}.values():
                yield Case(specimen, path, "many", like)
                yield Case(specimen, path, "long key", like)
        for key, child in value.items():
            yield from cases(specimen, child, (*path, key))
    elif isinstance(value, list):
        yield Case(specimen, path, "many")
        yield Case(specimen, path, "many empty")
        for index, child in enumerate(value):
            yield from cases(specimen, child, (*path, index))
    elif not isinstance(value, bool):
        if isinstance(value, str):
            yield Case(specimen, path, "long")
        if re.fullmatch(r"[\d.]+[a-zA-Z]{0,2}", str(value)):
            yield Case(specimen, path, "huge")


def _numbered(item, number):
    """A copy that a list with unique keys accepts."""
    if isinstance(item, dict):
        keys = item.keys() & {"name", "key", "type", "uid", "topologyKey"}
        renamed = {key: f"{item[key]}{number}" for key in keys}
        return build.merge(item, renamed | {"controller": None})  # An object has only one.
    return f"{item}{number}" if isinstance(item, str) else item


def _inflated(value, case, size):
    prefix = _prefix(case.like)
    match case.how, value:
        case "long", _:  # In the middle, since both ends of a name can have a meaning.
            middle = len(value) // 2
            return value[:middle] + "x" * (size - len(value)) + value[middle:]
        case "huge", _:
            return type(value)(size)
        case "deep", _:
            return value | {"deep": DEEP}
        case "long key", _:
            return value | {prefix + "x" * size: value[case.like]}
        case "many", dict():
            count = size // len(json.dumps({prefix + "x00000": value[case.like]}))
            return value | {f"{prefix}x{n}": value[case.like] for n in range(count + 1)}
        case "many", list():
            count = size // (len(json.dumps(value[-1])) + 12)
            return value + [_numbered(value[-1], n) for n in range(count + 1)]
        case "many empty", _:
            return value + [type(value[-1])()] * (size // 4)


def _with_texts(value):
    if isinstance(value, list):
        return [_with_texts(item) for item in value]
    if not isinstance(value, dict):
        return value
    for key in value.keys() & TEXTS.keys():
        return TEXTS[key](value[key])
    return {key: _with_texts(item) for key, item in value.items()}


def versions(obj, case, largest=SIZES[0]):
    """Copies of the object with the case's field inflated, the largest first."""
    if not case.path:
        yield _with_texts(obj)
        return
    sizes = {"huge": NUMBERS, "deep": [DEPTH]}.get(case.how) or [n for n in SIZES if n <= largest]
    for size in sizes:
        parent = version = copy.deepcopy(obj)
        for step in case.path[:-1]:
            parent = parent[step]
        parent[case.path[-1]] = _inflated(parent[case.path[-1]], case, size)
        yield _with_texts(version)


def serialise(version):
    return re.sub(rf'(\\?"){DEEP}\1', "[" * DEPTH + "]" * DEPTH, json.dumps(version))
