"""The types that params and the fields of items may have."""

import json
import re
from typing import Any

TYPES = {name: name for name in ("string", "integer", "number", "boolean", "list", "object", "any")}
TYPES |= {"str": "string", "text": "string", "path": "string", "int": "integer", "float": "number"}
TYPES |= {"bool": "boolean", "array": "list", "dict": "object", "map": "object"}
"""By each of their spellings."""

# A template's defaults are read as text, and agents put quotes around numbers.
_SPELLED = {
    "integer": r"[+-]?\d+",
    "number": r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?",
    "boolean": "true|false|yes|no|on|off",
}


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def fault(value: Any, kind: str) -> str | None:
    """The end of a sentence that says why a value is not of this type."""
    text = as_text(value)
    if "\0" in text:
        return "has a NUL character, which no program can be given"
    if kind in _SPELLED:
        fits = re.fullmatch(_SPELLED[kind], text, re.IGNORECASE | re.ASCII)
    else:
        classes = {"string": (str, int, float), "list": (list,), "object": (dict,)}
        fits = kind == "any" or type(value) in classes[kind]
    shown = json.dumps(value, ensure_ascii=False)[:60]
    return None if fits else f"must be {'an' if kind[0] in 'io' else 'a'} {kind}, not {shown}"
