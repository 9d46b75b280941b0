"""Hands the terminal to the operator's own editor."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from textual.app import App

from ...recovery.errors import HeelerError
from .handover import handed_over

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
    try:
        with handed_over(app):
            yield
    except (click.ClickException, OSError, ValueError) as error:
        raise HeelerError("editor", f"{error}.", "$VISUAL or $EDITOR names the editor.") from None
