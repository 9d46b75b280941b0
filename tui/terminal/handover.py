"""Hands the terminal to another program, and takes it back."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textual.app import App


@contextmanager
def handed_over(app: App[Any]) -> Iterator[None]:
    failure = None
    # An editor that waits in a window of its own leaves ctrl+c to reach the cockpit too.
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)
    # Without the batch, Textual paints while its writer is stopped, and hangs.
    with app.batch_update(), app.suspend():
        try:
            yield
        except Exception as error:
            failure = error  # It would leave the app suspended.
    signal.signal(signal.SIGINT, interrupt)
    if failure:
        raise failure
