"""The schemas of the values that `Fields` reads."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..plans import stepfile

Schema = dict[str, Any]

# An editor takes `name: 1.10` for a number, where Heeler keeps the text.
TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
TEXTS: Schema = {"type": [*TEXT["type"], "array"], "items": TEXT}
NAME: Schema = TEXT | {"pattern": "^[^/]+$", "maxLength": stepfile.LONGEST_NAME}
TRUTH: Schema = {"enum": [True, False, "yes", "no", "on", "off"]}


def count(least: int) -> Schema:
    return {"type": "integer", "minimum": least}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def by_name(value: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": value}


def mapping(
    keys: Iterable[str], meanings: Mapping[str, tuple[Schema, str]], *required: str
) -> Schema:
    """`keys` are the parser's, so one that has no meaning here is an error."""
    return {
        "type": "object",
        "properties": {key: meanings[key][0] | {"description": meanings[key][1]} for key in keys},
        "required": list(required),
        "additionalProperties": False,
    }


def without(keys: Iterable[str]) -> Schema:
    return {"properties": dict.fromkeys(keys, False)}
