"""Turns the supervisor's warning into a question, and on a yes asks again with consent."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from textual.app import App

from ...recovery.errors import HeelerError
from ...supervisor.api.declaration import Answer, Operation
from ...supervisor.api.wire import UNCONFIRMED
from ..link import Link
from .dialog import Question


def with_consent(
    app: App[Any],
    link: Link,
    heading: str,
    operation: Operation[Answer],
    then: Callable[[Answer], object],
    otherwise: Callable[[HeelerError | None], object],
) -> None:
    """`heading` starts with a verb. `otherwise` gets None if the operator says no."""

    def answered(answer: str | None) -> None:
        if answer is None:
            otherwise(None)
        else:
            link.call(replace(operation, yes=True), then, otherwise)

    def refused(error: HeelerError) -> None:
        if error.code == UNCONFIRMED:
            verb, _, name = heading.partition(" ")
            app.push_screen(Question(verb, name, [error.message]), answered)
        else:
            otherwise(error)

    link.call(operation, then, refused)
