"""The supervisor's answers as plain text for people.

A command imports this only once it has its answer. One that was waiting during an upgrade therefore
finds the new code here, so `render` must keep its name and place.
"""

import msgspec

from ....supervisor import version
from ....supervisor.api import views

_SECONDS = 60


def render(view: views.View) -> str:
    if not version.outdated(version.VERSION):
        from .texts import text_of

        return text_of(view)
    import subprocess

    from ....supervisor.startup import python_module

    # The new texts name views and fields that this process's older modules do not have.
    command = [*python_module("tui.cli.render.texts"), type(view).__name__]
    answer = msgspec.json.encode(view)
    return subprocess.check_output(command, input=answer, timeout=_SECONDS).decode()
