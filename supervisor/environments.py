"""Callers' environments: carried to runs in private files, and kept out of everything else."""

import errno
import os
import re
from collections.abc import Mapping, Set
from contextlib import suppress

from ..recovery.files import write_whole
from ..recovery.home import Home

Environment = dict[str, str]

MARK = "HEELER_SUPERVISOR"
"""Holds the state folder in the environment of a supervisor, its git and its tmux server."""
TAG_VARIABLE = "HEELER_TAG"
"""Holds a tag in the environment of all the processes of one run or command."""

# These tie a process to the multiplexer, terminal, agent or repository around its caller.
_TIES = {
    MARK,
    *("TMUX", "TMUX_PANE", "STY", "WINDOW", "WINDOWID", "COLUMNS", "LINES", "TERMCAP"),
    *("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "PWD", "OLDPWD"),
    *("KITTY_WINDOW_ID", "KITTY_PID", "WEZTERM_PANE", "ITERM_SESSION_ID"),
    *("KITTY_LISTEN_ON", "WEZTERM_UNIX_SOCKET", "ALACRITTY_WINDOW_ID", "ALACRITTY_SOCKET"),
    *("WT_SESSION", "TILIX_ID", "TERMINATOR_UUID", "NVIM", "VIM_TERMINAL", "INSIDE_EMACS"),
    *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"),
    *("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CODEX_THREAD_ID", "CODEX_SANDBOX"),
    *("CODEX_SANDBOX_NETWORK_DISABLED", "PI_SESSION_ID", "PI_SESSION_FILE", "AI_AGENT"),
    *("CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS", "CLAUDE_CODE_CHILD_NOTES_DIR", "PI_CODING_AGENT"),
    *("PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID"),
    *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_PID", "CLAUDE_EFFORT"),
    *("CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS", "CLAUDE_CODE_SANDBOXED"),
    *("CODEX_CI", "CODEX_VERSION", "OPENCODE", "OPENCODE_PID"),
    *("GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD", "GEMINI_PLANS_DIR"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("HEELER_RUN", "HEELER_PLAN", "HEELER_STEP", "HEELER_TAG", "HEELER_ARCHETYPE"),
    *("HEELER_PORT", "HEELER_REPO", "HEELER_SPOOL", "HEELER_IN_SANDBOX"),
}
_TIE_PREFIXES = ("ZELLIJ", "HERDR_", "CLAUDE_CODE_MESSAGING_", "GNOME_TERMINAL_", "KONSOLE_DBUS_")
# Not a serial port, such as /dev/ttyUSB0.
_TERMINAL_VARIABLE = r"GPG_TTY=.*|\w*TTY\w*=/dev/(pts/|ttys?)\d+"

# What the supervisor needs to find programs, its folders, the user's git configuration and day.
_BASICS = {
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ"),
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME", "LD_LIBRARY_PATH", "PYTHONPATH"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
}
# tmux inherits this. It sets a timer whenever a pane's cursor moves, and with libevent's coarse
# clock it wakes too early for each, once or twice.
_FOR_TMUX = {"EVENT_PRECISE_TIMER": "1"}


def untied(environment: Mapping[str, str]) -> Environment:
    return {
        name: value
        for name, value in environment.items()
        if name not in _TIES and not name.startswith(_TIE_PREFIXES)
    }


def clean(home: Home) -> Environment:
    """The supervisor's own environment, which holds none of its first caller's secrets."""
    basics = {name: os.environ[name] for name in _BASICS if name in os.environ}
    return basics | _FOR_TMUX | home.variables() | {MARK: str(home.state)}


def pack(environment: Mapping[str, str]) -> bytes:
    return b"\0".join(os.fsencode(f"{name}={value}") for name, value in environment.items())


def unpack(data: bytes) -> Environment:
    pairs = (os.fsdecode(entry).partition("=") for entry in data.split(b"\0") if entry)
    return {name: value for name, _, value in pairs}


def keep(home: Home, key: str, environment: Mapping[str, str]) -> None:
    write_whole(home.environments / key, pack(untied(environment)))


def recall(home: Home, key: str) -> Environment:
    """Less what names its caller's terminal, which by now is closed or used for something else."""
    if not (file := home.environments / key).exists():
        raise FileNotFoundError(errno.ENOENT, "Its caller's environment is gone", str(file))
    kept = unpack(file.read_bytes())
    return {
        name: value
        for name, value in kept.items()
        if "TTY" not in name or not re.fullmatch(_TERMINAL_VARIABLE, f"{name}={value}")
    }


def recall_if_kept(home: Home, key: str) -> Environment | None:
    return recall(home, key) if (home.environments / key).exists() else None


def kept(home: Home) -> set[str]:
    return {file.name for file in home.environments.glob("*")}


def forget_all_but(home: Home, needed: Set[str]) -> None:
    for key in kept(home) - needed:
        forget(home, key)


def forget(home: Home, key: str) -> None:
    """One that cannot be removed now must not keep a run from ending, and is tried again later."""
    with suppress(OSError):
        (home.environments / key).unlink()
