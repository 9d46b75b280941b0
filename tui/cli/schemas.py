"""The JSON Schema of each file format, for `heeler schema`."""

from ...supervisor import schemas
from ...supervisor.formats.keys import Schema


def _configuration() -> Schema:
    from ..all_keys import ACTIONS

    return schemas.configuration({name: action.description for name, action in ACTIONS.items()})


_FORMATS = {
    "plan": schemas.plan,
    "template": schemas.template,
    "config": _configuration,
    "repository": schemas.repository,
}


def schema(name: str) -> Schema:
    return _FORMATS[name]()
