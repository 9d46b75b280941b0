"""Cuts the terminal's input into keys and pastes, without losing what was typed."""

import re
from typing import NamedTuple

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"

_SEQUENCE = re.compile(
    r"\x1b?\x1b(?:\[[ -?]*[@-~]|O[@-~])|\x1b[^\x1b\[O]|[^\x1b]|\x1b(?=\x1b)", re.DOTALL
)
_UNFINISHED = re.compile(r"\x1b?\x1b(?:\[[ -?]*|O)?")
_KITTY = re.compile(r"\x1b\[(?P<code>\d{1,7})[\d:]*(?:;(?P<modifiers>\d{0,3})[\d:;]*)?u")
_XTERM = re.compile(r"\x1b\[27;(?P<modifiers>\d{1,3});(?P<code>\d{1,7})~")
_FUNCTION = re.compile(r"\x1b\[(?P<code>\d+);(?P<modifiers>\d{1,3})(?P<final>[A-Z~])")
_SHIFT, _ALT, _CTRL = 1, 2, 4
_LOCKS = 64 | 128
_KITTY_FUNCTIONS = range(57344, 63744)
_SURROGATES = range(0xD800, 0xE000)
_KEYPAD = dict(enumerate("0123456789./*-+\r=,", 57399)) | {
    code: f"\x1b[{final}"
    for code, final in enumerate(("D", "C", "A", "B", "5~", "6~", "H", "F", "2~", "3~"), 57417)
}
_CONTROLS = {chr(code).lower(): chr(code - 64) for code in range(64, 96)} | {
    " ": "\x00",
    "/": "\x1f",
    "-": "\x1f",
    "\x7f": "\x08",
}


class Pasted(NamedTuple):
    text: str


class Splitter:
    def __init__(self) -> None:
        self._held = ""
        self._paste: list[str] | None = None

    @property
    def undecided(self) -> bool:
        """What it holds depends on whether more follows at once. If none does, call `pause`."""
        return bool(self._held) if self._paste is None else PASTE_END in self._held

    def feed(self, data: str) -> list[str | Pasted]:
        text, self._held = self._held + data, ""
        found: list[str | Pasted] = []
        at = 0
        while at < len(text) and self._paste is None:
            if _UNFINISHED.fullmatch(text, at):
                self._held = text[at:]
                return found
            match = _SEQUENCE.match(text, at)
            sequence = match[0] if match else text[at : at + 2]
            if len(sequence) > 2 and sequence[1] == "\x1b" and sequence[-1] not in "ABCD":
                # Some terminals send Alt and an arrow so. Anything else follows a real Esc.
                sequence = "\x1b"
            at += len(sequence)
            if sequence == PASTE_START:
                self._paste = []
            else:
                found.append(sequence)
        if self._paste is not None:
            end = text.rfind(PASTE_END, at)
            keep = end if end >= 0 else max(at, len(text) - len(PASTE_END))
            self._paste.append(text[at:keep])
            self._held = text[keep:]
        return found

    def pause(self) -> list[str | Pasted]:
        """Input has stopped. A paste ends at its last terminator: any other was in the text."""
        if not self.undecided:
            return []
        held, self._held = self._held, ""
        if self._paste is None:
            return ["\x1b", "\x1b"] if held == "\x1b\x1b" else [held]
        pasted, self._paste = Pasted("".join(self._paste)), None
        return [pasted, *self.feed(held.removeprefix(PASTE_END))]


def normalise(sequence: str) -> str:
    """A key as every program knows it, or as `CSI u` if it has no such form, like Shift-Enter.

    A modifier or a media key gives the empty string.
    """
    if match := _FUNCTION.fullmatch(sequence):
        if modifiers := _modifiers(match):
            return f"\x1b[{match['code']};{modifiers + 1}{match['final']}"
        return f"\x1b[{match['code'] if match['final'] == '~' else ''}{match['final']}"
    if not (match := _KITTY.fullmatch(sequence) or _XTERM.fullmatch(sequence)):
        return sequence
    code, modifiers = int(match["code"]), _modifiers(match)
    if code in _KITTY_FUNCTIONS or code in _SURROGATES or code > 0x10FFFF:
        return _KEYPAD.get(code, "")
    key, rest = chr(code), modifiers & ~_ALT
    if rest == _CTRL and key in _CONTROLS:
        key = _CONTROLS[key]
    elif rest == _SHIFT and key != "\r":
        key = "\x1b[Z" if key == "\t" else key.upper()
    elif rest:
        return f"\x1b[{code};{modifiers + 1}u"
    return f"\x1b{key}" if modifiers & _ALT else key


def _modifiers(match: re.Match[str]) -> int:
    return max(0, int(match["modifiers"] or 1) - 1) & ~_LOCKS
