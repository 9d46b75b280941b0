"""Keeps a script or a command that nobody watches from waiting in an editor, a pager or a prompt.

An editor that needs no person, such as `sed -i …`, is the user's choice and still runs. git can be
given one in many ways, also by the script itself, so this module stands in as git's editor and
looks up the real one only when git calls it.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from ..environments import Environment
from ..startup import python_module

_SECONDS_TO_EDIT = 30
_STAND_IN = shlex.join(python_module("supervisor.system.unattended"))
_PAGERS = ("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER")
_NEEDS_A_PERSON = re.compile(
    r"(.*/)?([gmn]?vim?|nano|pico|micro|hx|helix|kak|joe|mg|mcedit|emacs(client)?|gedit|kate"
    r"|code(-insiders)?|codium|cursor|windsurf|zed|subl|mate|bbedit|idea|pycharm)"
    # In another folder, one of these is more likely a script of the user's.
    r"|((/usr)?/bin/)?(ed|ex|view|open|(sensible-)?editor)"
)
_GIVES_COMMANDS = re.compile(r"-[eE]?s|-c|--batch|--script|--headless|<.*|\+.*[qx]a?!?")
_NEVER_WAITS = ("true", ":", "false", "cat", "sed")


def variables(environment: Mapping[str, str]) -> Environment:
    """What to change in an environment."""
    pagers = {*_PAGERS, *(name for name in environment if name.endswith("_PAGER"))}
    changes = dict.fromkeys(pagers, "cat")
    changes["GIT_TERMINAL_PROMPT"] = environment.get("GIT_TERMINAL_PROMPT", "0")
    # With neither of these set, most programs start vi.
    for name, default in (("EDITOR", "vi"), ("VISUAL", "")):
        if _needs_a_person(environment.get(name) or default):
            changes[name] = "true"
    for name in ("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"):
        editor = environment.get(name, "")
        if editor.partition(" ")[0] not in _NEVER_WAITS and not editor.startswith(_STAND_IN):
            changes[name] = f"{_STAND_IN} {name} {shlex.quote(editor)}"
    return changes


def _needs_a_person(editor: str) -> bool:
    with suppress(ValueError):
        program, *arguments = shlex.split(editor)
        known = _NEEDS_A_PERSON.fullmatch(program)
        return bool(known) and not any(map(_GIVES_COMMANDS.fullmatch, arguments))
    return False


def _configured(variable: str) -> str:
    """The editor that git would have started without this variable."""
    environment = {name: value for name, value in os.environ.items() if name != variable}
    questions = [["config", "sequence.editor"]] if variable == "GIT_SEQUENCE_EDITOR" else []
    for question in (*questions, ["var", "GIT_EDITOR"]):
        done = subprocess.run(
            ["git", *question],
            env=environment,
            capture_output=True,
            timeout=_SECONDS_TO_EDIT,
            check=False,
        )
        if editor := os.fsdecode(done.stdout).strip():
            return editor
    return "vi"


def _edit(variable: str, editor: str, *files: str) -> int:
    editor = editor or _configured(variable)
    if _needs_a_person(editor):
        print(f"Nobody is there to use `{editor}`, so the text stays as it is.", file=sys.stderr)
        return 0
    # An unknown one may need a person too. Without a terminal, most of those give up at once.
    with subprocess.Popen(
        ["/bin/sh", "-c", f'{editor} "$@"', editor, *files],
        stdin=subprocess.DEVNULL if os.isatty(0) else None,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            sys.stderr.buffer.write(process.communicate(timeout=_SECONDS_TO_EDIT)[0])
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            print(
                f"The editor `{editor}` was stopped after {_SECONDS_TO_EDIT} s, because nobody is "
                "there to use it. Give git `--no-edit` or `-m`, or set GIT_EDITOR in the script.",
                file=sys.stderr,
            )
            return 1
    return process.returncode


if __name__ == "__main__":
    sys.exit(_edit(*sys.argv[1:]))
