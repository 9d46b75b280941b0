"""Turns a launch into the commands of a run's two Codex processes, and the rest of its set-up."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import tomlkit
from msgspec import Struct

from ..adapter import LONGEST_TOOL_CALL, SKILLS, TOOL_SERVER, Launch, tool_command

SETUP_FILE, SERVING_FILE = "codex.json", "codex-serving.json"
"""In the run's folder."""

_READER = {"sandbox_mode": "read-only", "approval_policy": "never"}
_ACCESS: dict[str, dict[str, str]] = {
    "read": {**_READER, "web_search": "disabled"},
    "research": {**_READER, "web_search": "live"},
    "write": {
        "sandbox_mode": "workspace-write",
        "approval_policy": "on-request",
        "approvals_reviewer": "user",
    },
    "lead": {},
}

_SANDBOX = "sandbox_workspace_write."
_SETTING_FLAGS = ("-c", "--config", "--enable", "--disable")


class Setup(Struct, frozen=True, kw_only=True):
    run: str
    title: str
    server: list[str]
    screen: list[str]
    socket: str
    prompt_file: str
    resumed: str | None
    """The conversation to continue."""
    access: dict[str, str]
    skills: str | None
    allow: tuple[str, ...]
    forked: str | None = None
    """The conversation to copy. The host then tells the screen to resume the copy."""
    followed: bool = False
    """Heeler 0.1.0's supervisor follows no server, so the host has it replaced."""
    serving_folder: str | None = None
    """Where the host writes, if it cannot in the run's folder."""


class Serving(Struct, frozen=True):
    """What the host writes once the server is ready to be followed."""

    pid: int
    socket: str
    since: float
    shell: str | None


def for_launch(program: str, launch: Launch) -> Setup:
    run = launch.run
    socket = Path("/tmp" if run.sandbox else launch.home.sockets, f"{run.id}.sock")
    access = _ACCESS[run.access]
    if run.sandbox:
        # Heeler's holds for every command, also for one that the user's rules would let out.
        unasked = {"approval_policy": "never"} if run.access == "write" else {}
        access = {**access, "sandbox_mode": "danger-full-access", **unasked}
    to_server, to_screen, roots = _sorted_out(launch.profile.args)

    # A login shell would set PATH anew, and lose `heeler` and what leads into the worktree.
    server: dict[str, object] = {**access, "allow_login_shell": False}
    if run.access == "write" or roots:
        server[f"{_SANDBOX}writable_roots"] = [
            *launch.commit_folders,
            *(str(Path(run.workspace.path, os.path.expanduser(root))) for root in roots),  # noqa: PTH111
        ]
    distrust = _distrust(Path(run.workspace.path)) if launch.wary else []
    # This is laid over an integrated entry, which a run without tools must not inherit.
    entry = tool_server(tool_command(), launch.environment)
    entry |= {"enabled": launch.has_tools, "required": launch.has_tools}
    server |= {f"mcp_servers.{TOOL_SERVER}.{key}": value for key, value in entry.items()}

    # For a new conversation, the screen sends the sandbox of its own settings, which beats the
    # server's. It takes no permissions when it resumes one, so there the host gives them.
    resumed = run.conversation if launch.resumes else None
    screen = ["resume", resumed] if resumed else [] if launch.forks else list(_overrides(access))
    model = ["--model", run.model] if run.model else []
    return Setup(
        run=run.id,
        title=run.name,
        server=[program, "app-server", *_overrides(server), *to_server, *distrust],
        screen=[program, *screen, "--remote", f"unix://{socket}", *model, *to_screen, *distrust],
        socket=str(socket),
        prompt_file=str(launch.prompt_file),
        resumed=resumed,
        access=access,
        skills=str(SKILLS) if run.access == "lead" else None,
        allow=launch.profile.allow,
        forked=launch.forks and launch.forks.conversation,
        followed=True,
        serving_folder="/tmp" if run.sandbox else None,
    )


def tool_server(command: Sequence[str], variables: Iterable[str]) -> dict[str, object]:
    """An entry of `mcp_servers`. Codex gives a server only the variables that it names."""
    return {
        "command": command[0],
        "args": list(command[1:]),
        "env_vars": sorted(filter(str.isprintable, variables)),
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": 60,
        "tool_timeout_sec": LONGEST_TOOL_CALL,
    }


def _distrust(workspace: Path) -> list[str]:
    """Codex obeys the `.codex` of a trusted folder, and of those above it in its project."""
    folders = {each for form in (workspace, workspace.resolve()) for each in (form, *form.parents)}
    names = (tomlkit.string(str(each)).as_string() for each in sorted(folders))
    entries = ",".join(f'{name}={{trust_level="untrusted"}}' for name in names)
    return ["-c", f"projects={{{entries}}}"]


def _overrides(settings: Mapping[str, object]) -> Iterator[str]:
    for key, value in settings.items():
        yield from ("-c", f"{key}={tomlkit.item(value).as_string()}")


def server_arguments(arguments: Sequence[str]) -> list[str]:
    return _sorted_out(arguments)[0]


def _sorted_out(arguments: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """A profile's arguments as the server's, the screen's, and more folders to write in.

    The server takes only settings, and an attached screen refuses to shape the sandbox.
    """
    server, screen, roots = [], [], []
    words = iter(arguments)
    for word in words:
        flag, joined, value = word.partition("=")
        if flag not in (*_SETTING_FLAGS, "--add-dir"):
            screen.append(word)
            continue
        value = value if joined else next(words, "")
        if flag == "--add-dir":
            roots.append(value)
            continue
        server += [flag, value]
        if not value.startswith(_SANDBOX):
            screen += [flag, value]
    return server, screen, roots
