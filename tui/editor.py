"""Hands the terminal to the operator's own editor."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from textual.app import App

from ..recovery.errors import HeelerError

KEY = "ctrl+g"


def edit_text(app: App[Any], text: str, suffix: str = ".md") -> str:
    with _terminal(app):
        edited = click.edit(text.encode(), require_save=False, extension=suffix)
    return (edited or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n").rstrip("\n")


def edit_file(app: App[Any], file: Path) -> None:
    with _terminal(app):
        click.edit(filename=str(file))


@contextmanager
def _terminal(app: App[Any]) -> Iterator[None]:
    failure = None
    # An editor that waits in a window of its own leaves ctrl+c to reach the cockpit too.
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)
    # Without the batch, Textual paints while its writer is stopped, and hangs.
    with app.batch_update(), app.suspend():
        try:
            yield
        except (click.ClickException, OSError, ValueError) as error:
            failure = error  # An exception would leave the app suspended.
    signal.signal(signal.SIGINT, interrupt)
    if failure:
        raise HeelerError("editor", f"{failure}.", "$VISUAL or $EDITOR names the editor.")
