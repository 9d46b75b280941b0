"""Turns the supervisor's warning into a question, and on a yes asks again with consent."""

import re
from collections.abc import Callable
from typing import Any, Protocol

from msgspec.structs import replace
from textual.app import App

from ...recovery.errors import HeelerError
from ...supervisor.api.declaration import Answer, Operation
from ...supervisor.api.wire import UNCONFIRMED
from ..terminal.typeahead import drop_typeahead
from .dialog import Question


class Caller(Protocol):
    def call(
        self,
        operation: Operation[Any],
        then: Callable[[Any], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None: ...


def with_consent(
    app: App[Any],
    caller: Caller,
    heading: str,
    operation: Operation[Answer],
    then: Callable[[Answer], object],
    otherwise: Callable[[HeelerError | None], object],
) -> None:
    """`heading` starts with a verb, or is a command. `otherwise` gets None for a no."""

    def answered(answer: str | None) -> None:
        if answer is None:
            otherwise(None)
        else:
            caller.call(replace(operation, yes=True), then, otherwise)

    def refused(error: HeelerError) -> None:
        if error.code == UNCONFIRMED:
            verb, _, name = re.sub("^heeler", "Run heeler", heading).partition(" ")
            drop_typeahead(app)
            app.push_screen(Question(verb, name, error.message.splitlines()), answered)
        else:
            otherwise(error)

    caller.call(operation, then, refused)
