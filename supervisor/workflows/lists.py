"""The list that a source owes: how it is asked for, and what is wrong with one."""

import json
from collections.abc import Iterator
from typing import Any

from ...recovery.artifacts import fenced
from ...recovery.errors import Refused
from .. import text
from ..model.workflows import Item, Shape
from . import values

_MOST_FAULTS = 10


def _example(shape: Shape) -> str:
    fields = ", ".join(f"{json.dumps(name)}: <{kind}>" for name, kind in shape.fields.items())
    return f"{{{json.dumps(shape.key)}: [{{{fields}}}, ...]}}"


def request(shape: Shape) -> str:
    """For the prompt of a source."""
    return (
        "## The list that this step hands over\n\n"
        "When you say that the step is done, give this JSON object as its `metadata` (to the "
        "command, as `--metadata`):\n\n"
        f"{fenced(_example(shape))}\n\n"
        f"`{shape.key}` has at most {shape.most} objects, each with every field shown. If you find "
        "none, give an empty list. Later steps are made from it, so do not do their work."
    )


def checked_items(shape: Shape, metadata: dict[str, Any]) -> list[Item]:
    """The list in a handoff's metadata, or `Refused` with all that must be mended."""
    if not (faults := list(_faults(shape, metadata))):
        return metadata[shape.key]
    more = [f"There are {len(faults) - _MOST_FAULTS} more."] if faults[_MOST_FAULTS:] else []
    raise Refused(
        "wrong_shape",
        " ".join([*faults[:_MOST_FAULTS], *more]),
        f"Say done again, with the metadata {_example(shape)} and at most {shape.most} items.",
    )


def _faults(shape: Shape, metadata: dict[str, Any]) -> Iterator[str]:
    key = shape.key
    if key not in metadata:
        yield f"The metadata has no list `{key}`.{_instead(metadata)}"
    elif fault := values.fault(metadata[key], "list"):
        yield f"`{key}` {fault}."
    else:
        if (count := len(metadata[key])) > shape.most:
            yield f"`{key}` has {count} items, over the template's `max` of {shape.most}."
        for index, item in enumerate(metadata[key]):
            yield from _item_faults(shape, f"{key}[{index}]", item)


def _item_faults(shape: Shape, place: str, item: Any) -> Iterator[str]:
    if fault := values.fault(item, "object"):
        yield f"`{place}` {fault}."
        return
    for name, kind in shape.fields.items():
        if name not in item:
            yield f"`{place}` lacks `{name}`."
        elif fault := values.fault(item[name], kind):
            yield f"`{place}.{name}` {fault}."


def _instead(metadata: dict[str, Any]) -> str:
    return f" It has {text.listed(list(metadata))}." if metadata else ""
