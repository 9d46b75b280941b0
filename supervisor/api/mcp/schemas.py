"""Which operations are tools, and the JSON Schema of each one's arguments."""

from typing import Any

import msgspec

from .. import tools  # noqa: F401 (importing them declares them)
from ..declaration import OPERATIONS, Operation

TOOLS = {op.tool_name(): op for op in OPERATIONS.values() if op.tool_for}


def input_schema(operation: type[Operation[Any]]) -> dict[str, Any]:
    _, components = msgspec.json.schema_components([operation])
    schema = components[operation.__name__]
    # Not every client follows a reference.
    for field in schema["properties"].values():
        if reference := field.pop("$ref", None):
            field |= components[reference.rpartition("/")[2]] | field
    return {key: value for key, value in schema.items() if key not in ("title", "description")}
