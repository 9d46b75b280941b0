"""Reads the questions that Codex puts to a person: their words, and which need no asking."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_COMMAND = "item/commandExecution/requestApproval"

# Words that no shell expands, perhaps in commands joined by `&&`.
_WORD = r"""(?:[\w@%+=:,./-]|'[^'\\]*'|"[^"\\$`!]*")+"""
_PLAIN = re.compile(rf"{_WORD}(?: +(?:&& +)?{_WORD})*")
_SHELLS = {f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in ("sh", "bash", "zsh")}


def wording(question: Mapping[str, Any]) -> str | None:
    """None for a request that holds nothing up, or is for a program."""
    params = question["params"]
    why = f" {params['reason']}" if params.get("reason") else ""
    match question["method"]:
        case method if method == _COMMAND and params.get("command"):
            return f"Run `{_unwrapped(params['command'])[1]}`?{why}"
        case "item/fileChange/requestApproval":
            return f"Make these edits?{why}"
        case "item/tool/requestUserInput" if params.get("isBlocking", True):
            return " ".join(each["question"] for each in params["questions"])
        case "mcpServer/elicitation/request":
            return params.get("message") or f"{params.get('serverName')} has a question."
        case method if method.endswith("/requestApproval"):
            return f"Grant more permissions?{why}"
        case _:
            return None


def allowed(
    question: Mapping[str, Any], allow: Sequence[str], workspace: Path, own_shell: str | None
) -> bool:
    """Whether it asks only to run, inside the workspace, commands that the profile allows."""
    params = question["params"]
    if question["method"] != _COMMAND or params.get("kind", "command") != "command":
        return False
    shell, script = _unwrapped(params.get("command") or "")
    # The model chooses the shell and the folder too.
    if not shell or shell not in (*_SHELLS, own_shell) or not _PLAIN.fullmatch(script):
        return False
    if not params.get("cwd") or not Path(params["cwd"]).resolve().is_relative_to(workspace):
        return False
    commands: list[list[str]] = [[]]
    for word in shlex.split(script):
        if word == "&&":
            commands.append([])
        else:
            commands[-1].append(word)
    starts = [start for entry in allow if (start := entry.split())]
    return all(any(command[: len(start)] == start for start in starts) for command in commands)


def _unwrapped(command: str) -> tuple[str | None, str]:
    """The shell that Codex has put round a command, and the command."""
    try:
        shell, flag, script = shlex.split(command)
    except ValueError:
        return None, command
    return (shell, script) if flag in ("-c", "-lc") else (None, command)
