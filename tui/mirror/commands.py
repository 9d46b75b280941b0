"""The tmux commands that read and drive one pane, and what their replies mean."""

import re
from itertools import accumulate
from typing import NamedTuple

from ...supervisor.model.hosts import LOCAL
from ...supervisor.system.attach import ALIVE, TAG_OPTION
from .control import Reply, quote

_STATUS = (
    "window_width window_height cursor_x cursor_y cursor_flag history_size "
    "alternate_on mouse_sgr_flag window_linked_sessions"
)
_STATUS_FORMAT = quote(" ".join(f"#{{{name}}}" for name in (*_STATUS.split(), TAG_OPTION)))

# These differ with the pane's cursor mode, or between the operator's terminal and tmux's terminfo.
_NAMED = {
    f"\x1b{prefix}{final}": name
    for prefix in "[O"
    for final, name in zip("ABCDHF", ("Up", "Down", "Right", "Left", "Home", "End"), strict=True)
} | {"\x1b[7~": "Home", "\x1b[8~": "End", "\x1b[P": "F1", "\x1b[Q": "F2", "\x1b[S": "F4"}
_NAMED |= {f"\x1b[1{number}~": f"F{number}" for number in (1, 2, 3, 4)}
_MOST_LINES, _LONGEST_LINE, _LARGEST_SCREEN = 500, 2**14, 2**18
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Pane(NamedTuple):
    id: str
    tag: str
    """Ids are reused after tmux restarts, so nothing is shown or sent unless this matches."""
    host: str = LOCAL


class Frame(NamedTuple):
    """What a pane shows."""

    lines: tuple[str, ...]
    cursor: tuple[int, int] | None = None
    window: tuple[int, int] = (0, 0)
    history: int = 0
    """How many lines have scrolled off its top."""
    back: int = 0
    """How far into that history these lines are."""
    alternate: bool = False
    wants_mouse: bool = False
    attached: bool = False
    """A person is looking at the real window."""


def capture(pane: Pane, back: int = 0, height: int = 0) -> list[str]:
    """Two commands, whose replies `frame` reads."""
    span = f" -S {-back} -E {height - 1 - back}" if back else ""
    return [
        f"display -p -t {pane.id} {_STATUS_FORMAT}",
        f"capture-pane -p -e -N -t {pane.id}{span}",
    ]


def frame(pane: Pane, status: Reply, screen: Reply, back: int = 0) -> Frame | None:
    # For a missing pane, or a value that it has not got, `display` prints blanks and no error.
    *words, tag = "".join(status.lines).split(" ", len(_STATUS.split()))
    numbers = [word or "0" for word in words]
    sound = sum(word.isdecimal() and len(word) < 10 for word in numbers) == len(_STATUS.split())
    if not (status.ok and screen.ok and tag == pane.tag and sound):
        return None
    lines = screen.lines if pane.host == LOCAL else _bounded(screen.lines)
    width, height, x, y, cursor, history, alternate, mouse, sessions = map(int, numbers)
    return Frame(
        lines=tuple(lines),
        cursor=(x, y) if cursor and not back and y < len(lines) else None,
        window=(width, height),
        history=history,
        back=back,
        alternate=bool(alternate),
        wants_mouse=bool(mouse),
        attached=sessions > 1,
    )


def _bounded(lines: list[str]) -> list[str]:
    """No more than can be painted between two keys, whatever a host has sent."""
    lines = [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]]
    return lines[: sum(size <= _LARGEST_SCREEN for size in accumulate(map(len, lines)))]


def resize(pane: Pane, width: int, height: int) -> str:
    """An attached person's window is also in their own session, and keeps their size."""
    command = f"resize-window -t {pane.id} -x {width} -y {height}"
    return _guarded(pane, "#{==:#{window_linked_sessions},1}", command)


def press(pane: Pane, sequence: str, deadline: int | None = None) -> str:
    # Only `-H` is exact: `-l` mangles text, and a name that tmux does not know is typed as text.
    keys = _NAMED.get(sequence) or f"-H {sequence.encode(errors='replace').hex(' ')}"
    return _as_input(pane, f"send-keys -t {pane.id} {keys}", deadline)


def paste(pane: Pane, text: str, buffer: str, deadline: int | None = None) -> list[str]:
    # With its escapes made visible, no text can end the paste early and be taken for keys.
    text = _NOT_TEXT.sub("", text.replace("\r\n", "\n").replace("\x1b", "␛"))
    return [
        f"set-buffer -b {buffer} -- {quote(text)}",
        _as_input(pane, f"paste-buffer -p -b {buffer} -t {pane.id}", deadline),
        f"delete-buffer -b {buffer}",
    ]


def _as_input(pane: Pane, command: str, deadline: int | None) -> str:
    """tmux ignores it after the deadline, which is in seconds by the server's own clock."""
    in_time = f"#{{&&:{ALIVE},#{{e|<:#{{T;l:%s}},{deadline}}}}}"
    # Copy mode swallows keys.
    return _guarded(pane, in_time if deadline else ALIVE, f"copy-mode -q -t {pane.id} ; {command}")


def _guarded(pane: Pane, condition: str, command: str) -> str:
    """tmux checks the tag itself, so nothing can change between the check and the command."""
    tag = re.sub(r"[#,}]", r"#\g<0>", pane.tag)
    ours = f"#{{==:#{{{TAG_OPTION}}},{tag}}}"
    return f"if -F -t {pane.id} {quote(f'#{{&&:{ours},{condition}}}')} {quote(command)}"
