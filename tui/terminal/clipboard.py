"""Copies through the operator's own command, for a terminal that does not take OSC 52."""

import subprocess
from collections.abc import Sequence

from ...recovery.errors import HeelerError


def copy(command: Sequence[str], text: str) -> None:
    try:
        # With no pipes from it, since xclip and wl-copy leave a child that would hold them open.
        subprocess.run(
            command,
            input=text.encode(errors="replace"),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            timeout=10,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        advice = "See cockpit.clipboard in the configuration."
        raise HeelerError("clipboard", f"Nothing was copied: {error}", advice) from None
