"""Starts OpenCode with Heeler's two plugins, through variables that leave its settings alone."""

import argparse
import json
from pathlib import Path

from ....recovery.errors import BadInput
from ....recovery.files import make_folder, write_whole
from ...model.deliveries import MARKER
from ...startup import python_module
from .. import adapter, hooks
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
    if launch.forks:
        session = _copy(launch, file := folder / "fork.json")
        command = ["/bin/sh", "-c", _IMPORT_FIRST, str(file), *command]
    settings = {
        "run": run.id,
        "title": run.name,
        "session": session,
        "prompt": str(launch.prompt_file),
        "socket": str(make_folder(launch.home.sockets) / f"opencode-{run.id}.sock"),
        "logs": str(make_folder(adapter.conversation_folder(launch.home, run))),
        "outer": {name: launch.environment.get(name, _unset(name)) for name in variables},
        "tools": launch.has_tools and adapter.tool_command(),
        "skills": run.access == "lead" and str(adapter.SKILLS),
        "instructs": run.access != "lead",
        **_choice(launch),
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
    if launch.run.access != "lead":
        # They could start MCP servers and add tools, and it would install packages beside them.
        variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    if launch.run.access == "research":
        # Otherwise only the models of OpenCode's own service can search.
        variables["OPENCODE_ENABLE_EXA"] = launch.environment.get("OPENCODE_ENABLE_EXA", "1")
    return variables


def _unset(name: str) -> str:
    """A plugin cannot remove a variable, and OpenCode takes no empty switch."""
    return "" if name in ("OPENCODE_CONFIG_CONTENT", "OPENCODE_TUI_CONFIG") else "0"


def _choice(launch: Launch) -> dict[str, object]:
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
        "scratch": str(make_folder(launch.folder / "tmp")),
    }


def _copy(launch: Launch, file: Path) -> str:
    """Returns the id that the fork's conversation has once this file is imported."""
    assert launch.forks
    database = conversations.database(launch.environment)
    copy = conversations.copy(database, launch.forks.conversation, launch.run.name)
    write_whole(file, json.dumps(copy).encode())
    return copy["info"]["id"]
