"""Turns a launch into Claude Code's command line, and the files that it names."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from ....recovery.errors import BadInput
from ....recovery.files import write_whole
from ...sandbox import untrusted
from .. import private_home
from ..adapter import TOOL_SERVER, Invocation, Launch, installed_skills, tool_command
from ..settings_files import Table
from . import settings, status, usage
from .events import RUN_EVENTS

_TOOLS_FILE = "mcp.json"
"""By this file, `hook.sh` knows that the first prompt must wait for the tools."""

TRUSTED = {"CLAUDE_CODE_SANDBOXED": "1"}
"""It need not ask whether the folder is trusted. No flag does the same."""

_READING = ["Read", "Grep", "Glob"]
_WEB = ["WebFetch", "WebSearch"]
_FLAGS = {
    "read": ["--permission-mode", "dontAsk", "--tools", ",".join(_READING)],
    "research": ["--permission-mode", "dontAsk", "--tools", ",".join(_READING + _WEB)],
    "write": ["--permission-mode", "acceptEdits"],
    "lead": [],
}

_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc", ".gitconfig", ".gitmodules"),
    *(".idea", ".vscode", ".mcp.json", ".ripgreprc", ".claude/agents", ".claude/commands"),
    *(".claude/hooks", ".claude/launch.json", ".claude/loop.md", ".claude/output-styles"),
    *(".claude/routines", ".claude/scheduled_tasks.json", ".claude/settings.json"),
    *(".claude/settings.local.json", ".claude/skills", ".claude/workflows"),
)


def for_launch(program: str, launch: Launch) -> Invocation:
    run, workspace = launch.run, Path(launch.run.workspace.path)
    arguments, given = _sorted_out(launch.profile.args, None if launch.wary else workspace)
    which = ["--resume", _resumed(launch)] if launch.resumes else ["--session-id", run.conversation]
    command = [program, *which]
    if launch.forks:
        name = f"original/{launch.forks.conversation}.jsonl"
        original = private_home.within_reach(launch, launch.forks.transcript, name)
        command += ["--resume", original, "--fork-session"]
        with usage.ledger(launch.folder) as ledger:
            # As text, which sorts with the transcript's own times.
            forked = datetime.now(UTC).isoformat(timespec="milliseconds")
            ledger.expect_copy(Path(launch.forks.transcript), forked)
    command += ["--settings", _written(launch.folder / "settings.json", _settings(launch, given))]
    if launch.has_tools:
        servers = {"mcpServers": {TOOL_SERVER: settings.tool_server(tool_command())}}
        command += ["--mcp-config", _written(launch.folder / _TOOLS_FILE, servers)]
    if run.access == "lead":
        command += ["--plugin-dir", str(_plugin(launch.folder / "plugin"))]
    if run.model:
        command += ["--model", run.model]
    if launch.wary:
        command += ["--setting-sources", "user"]
    environment = _hide_placeholders(launch) if run.access == "write" and not run.sandbox else {}
    if launch.has_tools:
        # Or a long wait would move to the background, and the turn would go on without it.
        environment["CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS"] = "0"
    if run.workspace.kind == "scratch" or run.sandbox:
        environment |= TRUSTED
    # Piped text has no limit of length, and is never taken for a command.
    prompt = launch.prompt_file if launch.prompt_file.stat().st_size else None
    return Invocation([*command, *_FLAGS[run.access], *arguments], environment, prompt)


def profiles_settings(launch: Launch) -> Table:
    """Less those in files of the workspace, which a sandbox may have written."""
    return _sorted_out(launch.profile.args, None)[1]


def _resumed(launch: Launch) -> str:
    """An id is looked for only in its own folder, and a sandbox has another than the user's."""
    run, transcript = launch.run, Path(launch.run.transcript or "")
    if not (run.sandbox or untrusted.is_theirs(transcript)):
        return run.conversation
    name = "/".join((private_home.NAME, *transcript.parts[-3:]))
    return private_home.within_reach(launch, str(transcript), name)


def _settings(launch: Launch, given: Table) -> Table:
    run = launch.run
    allowed = [settings.reading_rule(launch.home.artifacts)]
    allowed += [settings.TOOLS_RULE] if launch.has_tools else []
    allowed += _WEB if run.access == "research" else []
    ours: Table = {"hooks": settings.hooks(RUN_EVENTS, run.id), "permissions": {"allow": allowed}}
    if run.access in ("write", "lead"):
        allowed += [f"Bash({words} *)" for words in launch.profile.allow]
    if run.sandbox:
        ours["sandbox"] = {"enabled": False}
        allowed += ["Bash"] if run.access == "write" else []
    elif run.access == "write":
        ours["sandbox"] = {
            "enabled": True,
            "autoAllowBashIfSandboxed": True,
            "filesystem": {"denyWrite": _checkout_state(launch.shared_git_folder)},
        }
    if run.access == "write":
        # Both would make a worktree in the user's own checkout, and work there.
        ours["permissions"]["ask"] = ["EnterWorktree", "Agent(isolation:worktree)"]
    # Only a status line is told the cost, and there can be just one. So ours runs the user's.
    own = _own_status_line(launch, given)
    command = settings.hook_command(run.id, own.get("command", ""))
    line = {**own, "type": "command", "command": command}
    if launch.in_dollars:
        # It is otherwise not run while a subagent of Claude Code's own is at work.
        line["refreshInterval"] = 1 if own.get("refreshInterval") == 1 else 2
    return settings.merged(ours, given) | {"statusLine": line}


def _checkout_state(git_folder: Path | None) -> list[str]:
    """The sandbox opens most of `.git` to a worktree, and these are the user's own checkout's."""
    files = (git_folder / "HEAD", git_folder / "index") if git_folder else ()
    return [str(file) for file in files if file.exists()]


def _layers(launch: Launch, given: Table) -> dict[object, Table]:
    """The user's settings by where they are, the strongest first."""
    project = Path(launch.run.workspace.path, ".claude")
    user = status.user_folder(launch.environment)
    layers: dict[object, Table] = {"its profile's --settings": given}
    projects = (project / "settings.local.json", project / "settings.json")
    for file in (*(() if launch.wary or launch.run.sandbox else projects), user / "settings.json"):
        # Claude Code itself tells of a file that it cannot read.
        with suppress(OSError, BadInput):
            layers[file] = settings.parse(file, file.read_bytes())
    return layers


def _own_status_line(launch: Launch, given: Table) -> Table:
    lines = (layer.get("statusLine") for layer in _layers(launch, given).values())
    return next((each for each in lines if isinstance(each, dict) and each.get("command")), {})


def why_no_hooks(launch: Launch) -> str | None:
    arguments, given = _sorted_out(launch.profile.args, Path(launch.run.workspace.path))
    if flag := next((each for each in arguments if each in ("--bare", "--safe-mode")), None):
        return f"{flag} in its profile's args turns its hooks off"
    for place, layer in _layers(launch, given).items():
        if (off := layer.get("disableAllHooks")) is not None:
            return f"disableAllHooks is set in {place}" if off else None
    return None


def _sorted_out(arguments: Sequence[str], workspace: Path | None) -> tuple[list[str], Table]:
    """A profile's arguments, and apart from them its settings, which would replace Heeler's."""
    rest, layers = [], []
    words = iter(arguments)
    for word in words:
        flag, joined, value = word.partition("=")
        if flag != "--settings":
            rest.append(word)
        elif (value := value if joined else next(words, "")).lstrip().startswith("{"):
            layers.append(settings.parse("The profile's --settings", value))
        elif (file := Path(workspace or "", Path(value).expanduser())).is_absolute():
            layers.append(settings.parse(file, file.read_bytes()))
    return rest, reduce(settings.merged, layers, {})


def _plugin(folder: Path) -> Path:
    """A plugin is the one way to add a skill for one invocation."""
    _written(folder / ".claude-plugin" / "plugin.json", {"name": TOOL_SERVER})
    for file, skill in installed_skills(folder / "skills", remove=False).items():
        write_whole(file, (skill or "").encode())
    return folder


def _written(file: Path, table: Table) -> str:
    write_whole(file, json.dumps(table, indent=2).encode())
    return str(file)


def _hide_placeholders(launch: Launch) -> dict[str, str]:
    """The variables that make the agent's git ignore the sandbox's placeholders too.

    On Linux the sandbox protects a file that does not exist by mounting a device in its place.
    While a command runs, `git status` lists those, and `git add -A` fails on them.
    """
    workspace = Path(launch.run.workspace.path)
    # A real folder of such a name is no placeholder.
    lines = (f"/{name}\n!/{name}/\n" for name in _PLACEHOLDERS if not (workspace / name).is_dir())
    patterns = "".join(lines).encode()
    with suppress(OSError):
        patterns += launch.git_excludes.read_bytes() if launch.git_excludes else b""
    write_whole(file := launch.folder / "gitignore", patterns)
    count = int(launch.environment.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": "core.excludesFile",
        f"GIT_CONFIG_VALUE_{count}": str(file),
    }
