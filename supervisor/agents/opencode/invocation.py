"""Starts OpenCode with Heeler's two plugins, through variables that leave its settings alone."""

import argparse
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ....recovery.errors import BadInput
from ....recovery.files import make_folder, write_whole
from ...model.deliveries import MARKER
from ...model.runs import Original
from ...sandbox.untrusted import open_file
from ...startup import python_module
from .. import adapter, hooks, private_home
from ..adapter import Invocation, Launch
from . import conversations

_READING = ["read", "grep", "glob", "list", "skill", "todowrite", f"{adapter.TOOL_SERVER}_*"]
_TOOLS = {"read": _READING, "research": [*_READING, "webfetch", "websearch"]}

# A rewritten command would be stored in the conversation, and hidden from the user's own rules.
_SHELL = b"""#!/bin/sh
command=${HEELER_COMMAND?is not set, so this cannot be confined}
unset HEELER_COMMAND
[ -z "$command" ] || set -- -c "$command"
exec bash "$@"
"""
_NO_PROJECT = "OPENCODE_DISABLE_PROJECT_CONFIG"
_IMPORT_FIRST = '"$1" import --pure "$0" && exec "$@"'


def loader(module: str, kind: str, **settings: object) -> str:
    """A plugin that loads a packaged one with these settings."""
    given = {
        "hook": python_module("supervisor.agents.opencode.hook"),
        "events": hooks.script("opencode"),
        "server": adapter.TOOL_SERVER,
        "timeout": adapter.LONGEST_TOOL_CALL,
        "marker": MARKER,
    } | {name: value for name, value in settings.items() if value}
    name = f"heeler-{settings['run']}" if "run" in settings else "heeler"
    return (
        f"import heeler from {json.dumps(str(Path(__file__).with_name(module)))};\n\n"
        f"const settings = {json.dumps(given, indent=2)};\n\n"
        f'export default {{ id: "{name}", {kind}: (given) => heeler(given, settings) }};\n'
    )


def for_launch(launch: Launch, program: str) -> Invocation:
    run, folder = launch.run, launch.folder
    command, variables = [program, *launch.profile.args], _variables(launch)
    session = run.conversation if launch.resumes else None
    if brought := _bring(launch, file := folder / "import.json"):
        session, command = brought, ["/bin/sh", "-c", _IMPORT_FIRST, str(file), *command]
    settings = {
        "run": run.id,
        "title": run.name,
        "session": session,
        "prompt": str(launch.prompt_file),
        "tools": launch.has_tools and adapter.tool_command(),
        "skills": run.access == "lead" and str(adapter.SKILLS),
        "instructs": _NO_PROJECT in variables,
        **_places(launch, variables),
        **choice(launch),
        **_access(launch),
    }
    write_whole(folder / "plugin.ts", loader("plugin.ts", "server", **settings).encode())
    write_whole(folder / "screen.ts", loader("screen.ts", "tui", **settings).encode())
    screen = {"$schema": "https://opencode.ai/tui.json", "plugin": [str(folder / "screen.ts")]}
    write_whole(folder / "tui.json", json.dumps(screen).encode())
    return Invocation([*command, *(["--session", session] if session else [])], variables)


def _variables(launch: Launch) -> dict[str, str]:
    try:
        config = dict(json.loads(launch.environment.get("OPENCODE_CONFIG_CONTENT") or "{}"))
        config["plugin"] = [*config.get("plugin", ()), (launch.folder / "plugin.ts").as_uri()]
    except (ValueError, TypeError) as error:
        message = f"Heeler adds to OPENCODE_CONFIG_CONTENT, which must be a JSON object: {error}."
        raise BadInput("bad_setting", message) from error
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_TUI_CONFIG": str(launch.folder / "tui.json"),
        "OPENCODE_PURE": "0",
    }
    if launch.run.access != "lead" or launch.wary:
        # They could start MCP servers and add tools, and it would install packages beside them.
        variables[_NO_PROJECT] = "1"
    if launch.run.access == "research":
        # Otherwise only the models of OpenCode's own service can search.
        variables["OPENCODE_ENABLE_EXA"] = launch.environment.get("OPENCODE_ENABLE_EXA", "1")
    return variables


def _places(launch: Launch, variables: Iterable[str]) -> dict[str, object]:
    """The folder of its log also tells which database has the conversation."""
    home, run, given = launch.home, launch.run, launch.environment
    outer = {name: given.get(name, _unset(name)) for name in variables}
    if not run.sandbox:
        socket = make_folder(home.sockets) / f"opencode-{run.id}.sock"
        logs = make_folder(adapter.conversation_folder(home, run))
        return {"socket": str(socket), "logs": str(logs), "outer": outer}
    for kind in conversations.FOLDERS:
        outer[f"XDG_{kind.upper()}_HOME"] = str(conversations.folder(given, kind).parent)
    logs = private_home.path_of(home, run)
    return {"socket": "/tmp/opencode.sock", "logs": str(logs), "outer": outer}


def _unset(name: str) -> str:
    """A plugin cannot remove a variable, and OpenCode takes no empty switch."""
    return "" if name in ("OPENCODE_CONFIG_CONTENT", "OPENCODE_TUI_CONFIG") else "0"


def choice(launch: Launch) -> dict[str, str | None]:
    """Its flags choose only for what is typed, and the task is not."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--agent", nargs="?")
    parser.add_argument("--model", "-m", nargs="?")
    flags, rest = parser.parse_known_args(launch.profile.args)
    for flag in {"--pure", "--mini"}.intersection(rest):
        message = f"With `{flag}`, OpenCode would not load the plugins that Heeler needs."
        raise BadInput("bad_setting", message, "Remove it from the profile's `args`.")
    if (model := launch.run.model or flags.model) and "/" not in model:
        message = f"OpenCode names a model as PROVIDER/MODEL, which `{model}` is not."
        raise BadInput("bad_model", message, "`opencode models` lists them.")
    return {"agent": flags.agent, "model": model}


def _access(launch: Launch) -> dict[str, object]:
    if tools := _TOOLS.get(launch.run.access):
        return {"reads": [*tools, *launch.profile.tools]}
    if launch.run.access == "lead":
        return {}
    write_whole(shell := launch.folder / "bash", _SHELL)
    shell.chmod(0o700)
    return {
        "confined": str(Path(launch.run.workspace.path).resolve()),
        "writable": launch.commit_folders,
        "allow": launch.profile.allow,
        "shell": str(shell),
        "scratch": not launch.run.sandbox and str(make_folder(launch.folder / "tmp")),
    }


def _bring(launch: Launch, file: Path) -> str | None:
    """Exports a fork's original, or a conversation that is in another database than its own.

    Returns the id that it has once that file is imported.
    """
    run = launch.run
    earlier = Original(conversation=run.conversation, transcript=run.transcript or "")
    if not (source := earlier if launch.resumes else launch.forks):
        return None
    folder = Path(source.transcript).parent
    private = folder.match(f"runs/*/conversation/{private_home.NAME}")
    own = private_home.is_own(launch.home, run, source.transcript)
    if launch.resumes and (private and own if run.sandbox else not private):
        return None
    with TemporaryDirectory(dir=launch.folder) as scratch:
        database = conversations.database(launch.environment)
        if private:
            # SQLite would follow whatever links a sandbox has left there.
            database = Path(scratch, conversations.DATABASE)
            for name in (database.name, f"{database.name}-wal"):
                with suppress(FileNotFoundError), open_file(folder / "opencode" / name) as theirs:
                    database.with_name(name).write_bytes(theirs.read())
        whole = conversations.export(
            database, source.conversation, run.name, forks=not launch.resumes
        )
    write_whole(file, json.dumps(whole).encode())
    return whole["info"]["id"]
