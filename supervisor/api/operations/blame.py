"""The operation that says who wrote a line."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, option


class Blame(Operation[views.Blamed], frozen=True):
    """Name the step or lone worker that wrote a line, also after a squash.

    `step` and `run` are both null for a line that no agent of Heeler's wrote.
    """

    command = "blame"
    tool_for = (Callers.PARENT,)
    repeatable = True
    place: Annotated[str, argument("FILE:LINE", "A file and a line, such as src/app.py:12.")]
    at: Annotated[
        str | None, option("COMMIT", "Read the file in this commit or branch, not as it is now.")
    ] = None
