"""A command's surroundings: the supervisor to call, and people or a script to answer."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ...recovery.errors import BadInput, Exit, HeelerError, Refused
from ...recovery.home import Home
from ...supervisor.api.client import Client
from ...supervisor.api.views import View
from ...supervisor.api.wire import UNCONFIRMED, json_text
from ...supervisor.text import printable
from .long_texts import LongTexts

COMPLETING = "_HEELER_COMPLETE"
"""The variable that a shell sets when it asks for completions."""
_LONGEST_TRANSCRIPT = 2**20


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.home = Home.locate()
        self.long = LongTexts()
        self._warnings: list[str] = []

    @cached_property
    def client(self) -> Client:
        try:
            return Client(self.home, Path.cwd())
        except FileNotFoundError:
            raise BadInput("no_folder", "The current folder no longer exists.") from None

    def show(self, view: View) -> Exit:
        self.warn(view)
        view = self.long.marked(view, lambda: self.client)
        if self.as_json:
            # After `--wait`, the one answer must also hold the warnings of the start.
            if self._warnings and hasattr(view, "warnings"):
                view = msgspec.structs.replace(view, warnings=self._warnings)
            self.show_json(view)
        else:
            from .render import render

            self._write(map(printable, self.long.filled(render(view))))
        return Exit.OK

    def show_json(self, value: Any) -> None:
        self._write(self.long.filled(json_text(value), lambda piece: json_text(piece)[1:-1]))

    def show_exactly(self, view: View, text: str) -> Exit:
        """For output that a script may keep: only a terminal is shielded from what is in it."""
        if self.as_json:
            return self.show(view)
        pieces = self.long.filled(text)
        self._write(map(printable, pieces) if sys.stdout.isatty() else pieces)
        return Exit.OK

    def _write(self, pieces: Iterable[str]) -> None:
        """It ends with a new line, unless it is empty."""
        last = "\n"
        for piece in filter(None, pieces):
            sys.stdout.write(last := piece)
        sys.stdout.write("" if last.endswith("\n") else "\n")

    def show_lines(self, views: Iterable[View]) -> None:
        """As JSON Lines."""
        self._write(f"{json_text(view)}\n" for view in views)

    def show_list(self, name: str, batches: Iterator[Sequence[View]]) -> None:
        """As JSON Lines, or with `--json` as one object that has them under this name."""
        # The first is awaited before anything is printed, so that an error stands alone.
        views = chain(next(batches), chain.from_iterable(batches))
        if not self.as_json:
            self.show_lines(views)
            return
        items = (f"{',' if at else ''}{json_text(view)}" for at, view in enumerate(views))
        self._write(chain([f'{{"{name}":['], items, ["]}"]))

    def warn(self, view: View) -> None:
        for warning in [w for w in getattr(view, "warnings", ()) if w not in self._warnings]:
            self._warnings.append(warning)
            print(f"Warning: {printable(warning)}", file=sys.stderr)

    def say(self, text: str) -> None:
        """Words for people. They go to standard error while standard output is for JSON."""
        if text:
            print(printable(text), file=sys.stderr if self.as_json else sys.stdout)

    def progress(self, line: str) -> None:
        print(printable(line), file=sys.stderr, flush=True)

    def confirm(self, question: str) -> None:
        print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not (sys.stdin.isatty() and answer.endswith("\n")):
            print(file=sys.stderr)  # No terminal has echoed the end of the line.
        if answer.strip().lower() not in ("y", "yes"):
            raise Refused("not_confirmed", "Nothing was changed.", "Answer y, or give --yes.")

    @property
    def on_terminal(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty()

    @property
    def can_ask(self) -> bool:
        return self.on_terminal

    def need_terminal(self, instead: str) -> None:
        if not self.on_terminal:
            raise BadInput("no_terminal", "This needs a terminal.", instead)


class Transcript(Console):
    """Keeps what a command prints, for the cockpit to show."""

    def __init__(self, client: Client) -> None:
        super().__init__(as_json=False)
        self.home, self.client = client.home, client
        self.said: list[str] = []

    def say(self, text: str) -> None:
        self.said += [text] if text else []

    def warn(self, view: View) -> None:
        self.said += [f"Warning: {warning}" for warning in getattr(view, "warnings", ())]

    def progress(self, line: str) -> None:
        self.say(line)

    def _write(self, pieces: Iterable[str]) -> None:
        text = ""
        for piece in pieces:
            if len(text := text + piece) > _LONGEST_TRANSCRIPT:
                text = f"{text[:_LONGEST_TRANSCRIPT]}\n[Cut short here. In a shell, it is whole.]"
                break
        self.say(text)

    @property
    def can_ask(self) -> bool:
        return True

    def confirm(self, question: str) -> None:
        """The cockpit asks, and on a yes runs the command again."""
        raise Refused(UNCONFIRMED, "\n".join([*self.said, question]))


def print_json(value: Any) -> None:
    print(json_text(value))


def print_error(error: HeelerError, as_json: bool, about: View | None = None) -> Exit:
    """`about` is the run or plan whose fields go beside the error, so that a script can go on."""
    message = error.message
    print(printable("\n".join(filter(None, [message, error.next]))), file=sys.stderr)
    if as_json:
        fields: dict[str, Any] = {"code": error.code, "message": message, "next": error.next}
        fields |= error.details
        if error.problems:
            fields["problems"] = [{"line": line, "message": text} for line, text in error.problems]
        print_json({**(msgspec.to_builtins(about) if about else {}), "error": fields})
    return error.exit
