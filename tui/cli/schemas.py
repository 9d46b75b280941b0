"""Prints the JSON Schema of a file format."""

import msgspec

from ...recovery.errors import Exit
from ...supervisor.api import operations
from ...supervisor.schemas import plans, settings, templates
from ...supervisor.schemas.shapes import Schema, mapping
from .console import Console, print_json


def _configuration() -> Schema:
    from ..every_keymap import ACTIONS

    whole = settings.configuration()
    keys = {"type": ["string", "array"], "items": {"type": "string"}}
    meanings = {name: (keys, action.description) for name, action in ACTIONS.items()}
    whole["properties"]["keys"] |= mapping(meanings, meanings)
    return whole


_FORMATS = {
    "plan": ("Heeler plan", plans.schema),
    "template": ("Heeler workflow template", templates.schema),
    "config": ("Heeler configuration", _configuration),
    "repository": ("Heeler repository settings", settings.repository),
}


def schema(name: str) -> Schema:
    title, build = _FORMATS[name]
    # Editors know this draft best.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **build(), "title": title}


def show(console: Console, asked: operations.Schema) -> int:
    if console.as_json:
        print_json(schema(asked.format))
    else:
        print(msgspec.json.format(msgspec.json.encode(schema(asked.format))).decode())
    return Exit.OK
