"""The JSON Schema of each file format, for `heeler schema`."""

from ...supervisor.schemas import plans, settings, templates
from ...supervisor.schemas.shapes import Schema, mapping


def _configuration() -> Schema:
    from ..all_keys import ACTIONS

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
