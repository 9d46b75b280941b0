"""What the adapters share for reading their agents' own settings."""

from typing import Any

from ...recovery.errors import BadInput

Table = dict[str, Any]


def unreadable(source: object, problem: object) -> BadInput:
    return BadInput("bad_settings", f"{source}: {problem}.", "Mend the file.")
