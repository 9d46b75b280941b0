"""A command's output, where the supervisor can give it ready to print."""

from typing import Any

from ..api import operations, views
from ..api.declaration import Operation
from ..api.wire import json_text
from ..text import printable
from .runs import run_list, run_text


def printed(asked: Operation[Any], answer: Any, as_json: bool) -> str | None:
    """None if the command has more to do: a warning to give, or a long result to fetch."""
    if not (isinstance(asked, operations.Status) and isinstance(answer, views.RunList)):
        return None
    one = answer.runs[0] if asked.run else None
    view = one or answer
    if view.warnings or ((one or as_json) and any(run.cut is True for run in answer.runs)):
        return None
    text = json_text(view) if as_json else printable(run_text(one) if one else run_list(answer))
    return text if text.endswith("\n") else f"{text}\n"
