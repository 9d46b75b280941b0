"""Textual's terminal driver, with its input replaced so that any key can be passed on exactly.

Textual's own parser takes 100 ms over Esc, drops the Alt from Alt-Enter, turns Alt-b into
ctrl+left, ends a paste at a terminator inside it, and spins when the terminal closes.
"""

import os
import re
import select
import threading
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import IO, Any, cast

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from .keyboard import Pasted, Splitter, normalise

_PAUSE = 0.015
_REPORT = re.compile(r"\x1b\[(?:<[-\d;]+[Mm]|[IO]|\?\d+;\d\$y|48;[\d;:]+t)")
# Ask both families of terminal to tell Shift-Enter from Enter, and to leave plain text alone.
_EXTENDED_KEYS_ON, _EXTENDED_KEYS_OFF = "\x1b[=1u\x1b[>4;1m", "\x1b[>4m"


class Keystroke(events.Key):
    """A key that remembers what the terminal sent."""

    def __init__(self, key: str, character: str | None, sequence: str) -> None:
        super().__init__(key, character)
        self.sequence = sequence


# Textual names handlers after the class, and widgets listen for `on_key`.
Keystroke.handler_name = events.Key.handler_name


def sequence_of(key: events.Key) -> str:
    return key.sequence if isinstance(key, Keystroke) else key.character or ""


def keystroke(sequence: str) -> Keystroke:
    if sequence == "\x1b":
        return Keystroke("escape", sequence, sequence)
    # Textual raises at a code that is no character's, which would end the keyboard's thread.
    with suppress(ValueError, OverflowError):
        for event in XTermParser().feed(sequence):
            if isinstance(event, events.Key) and not sequence.startswith("\x1b\x1b"):
                return Keystroke(event.key, event.character, sequence)
    alt = len(sequence) == 2
    return Keystroke(f"alt+{keystroke(sequence[1]).key}" if alt else "unknown", None, sequence)


class _Output:
    """A failed write would end Textual's writing thread, and the app would wait for it forever."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class _Ending(threading.Event):
    """`select` can wait for it, so the keyboard's thread need not wake up to ask."""

    def __init__(self) -> None:
        super().__init__()
        self.readable, self._writable = os.pipe()

    def set(self) -> None:
        if not self.is_set():
            super().set()
            os.write(self._writable, b".")

    def clear(self) -> None:
        if self.is_set():
            os.read(self.readable, 1)
            super().clear()


class ExactDriver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        self._file = cast(Any, _Output(cast(IO[str], self._file)))
        self.exit_event = self._ending = _Ending()

    def start_application_mode(self) -> None:
        super().start_application_mode()
        if self._writer_thread:
            self.write(_EXTENDED_KEYS_ON)

    def stop_application_mode(self) -> None:
        self.write(_EXTENDED_KEYS_OFF)
        super().stop_application_mode()

    def run_input_thread(self) -> None:
        splitter, reports = Splitter(), XTermParser()
        decode = getincrementaldecoder("utf-8")(errors="replace").decode
        sources = [self.fileno, self._ending.readable]
        while True:
            ready = select.select(sources, [], [], _PAUSE if splitter.undecided else None)[0]
            if self._ending.is_set():
                return
            if not ready:
                found = splitter.pause()
            elif data := self._read():
                found = splitter.feed(decode(data))
            else:
                self._loop.call_soon_threadsafe(self._app.exit)
                return
            for item in found:
                for message in _messages(item, reports):
                    self.process_message(message)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 65536)
        except OSError:
            return b""


def _messages(item: str | Pasted, reports: XTermParser) -> list[Message]:
    if isinstance(item, Pasted):
        return [events.Paste(item.text)]
    if _REPORT.fullmatch(item):
        return list(reports.feed(item))
    return [keystroke(sequence)] if (sequence := normalise(item)) else []
