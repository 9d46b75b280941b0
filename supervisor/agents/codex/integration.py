"""What a user's Codex settings must hold for it to be a parent: tools, trusted hooks and skills."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ... import environments
from .. import hooks as hook_script
from ..adapter import TOOL_SERVER, TOOL_VARIABLES, installed_skills, tool_command
from ..settings_files import Table, unreadable
from .invocation import tool_server

_HOOK = "supervisor.agents.codex.hook"
# With its seconds. Codex allows the last two no more.
_EVENTS = {"SessionStart": 30, "UserPromptSubmit": 30, "Stop": 30, "Interrupt": 3, "SessionEnd": 3}

# Subagents get the tool server's environment, so Codex must pass on what their CLIs need.
_PASSED_ON = {
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR"),
    *("OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_HOME", "PI_CODING_AGENT_DIR", "SSH_AUTH_SOCK"),
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "NODE_EXTRA_CA_CERTS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
}
_PASSED_ON_IF_SET = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|CODEX|PI|OPENCODE|GEMINI|AWS|AZURE|GOOGLE)_.*"
    r"|.*_API_KEY|XDG_DATA_HOME"
)

# A first turn waits only a second for tools, and Codex does not start at all without a `required`
# server. The number is odd so that removal can tell it from the user's own.
_GRACE, _GRACE_MS = "mcp_optional_startup_grace_ms", 9_999


def wanted_files(environment: Mapping[str, str], *, remove: bool) -> dict[Path, str | None]:
    # Codex knows a hook by its file's path, and resolves only a folder that it is told of.
    named = environment.get("CODEX_HOME")
    home = (
        Path(named).resolve() if named else Path(environment.get("HOME") or Path.home(), ".codex")
    )
    file = home / "config.toml"
    try:
        before = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
        data, document = tomllib.loads(before), tomlkit.parse(before)
        for settings in (data, document):
            if remove:
                _uninstall(settings, file)
            else:
                _install(settings, file, environment)
        # Among dotted keys, tomlkit can put a new table where it captures the keys after it.
        if tomllib.loads(after := document.as_string()) != data:
            raise ValueError("`hooks` and `mcp_servers` must be tables with [headers]")
    except (TOMLKitError, ValueError) as error:
        raise unreadable(file, error) from None
    if remove and after != before:
        # What is added at either end brings an empty line, which stays when it goes.
        after = re.sub(r"(\r?\n)\s*\Z", r"\1", after).lstrip("\r\n")
    return {
        file: after if after.strip() or (after == before and file.exists()) else None,
        **installed_skills(home / "skills", remove=remove),
    }


def _install(settings: Table, file: Path, environment: Mapping[str, str]) -> None:
    settings.setdefault(_GRACE, _GRACE_MS)
    entry = _existing(_existing(settings, "mcp_servers"), TOOL_SERVER)
    variables = {
        *TOOL_VARIABLES,
        *_PASSED_ON,
        *filter(_PASSED_ON_IF_SET.fullmatch, environments.untied(environment)),
        *(str(name) for name in entry.get("env_vars", ())),
    }
    server = tool_server(tool_command(integrated=True), variables)
    _merge(settings, {"mcp_servers": {TOOL_SERVER: server}})

    command = hook_script.command("codex", str(file.parent))
    for event, seconds in _EVENTS.items():
        handler = {"type": "command", "command": command, "timeout": seconds}
        hooks = _existing(settings, "hooks")
        found, groups = _position(hooks, event), hooks.get(event, [])
        group, index = found or (len(groups), 0)
        if found:
            _merge(groups[group]["hooks"][index], handler)
        elif groups:
            groups.append({"hooks": [handler]})
        else:
            _merge(settings, {"hooks": {event: [{"hooks": [handler]}]}})
        trust = {_key(file, event, group, index): {"trusted_hash": fingerprint(event, handler)}}
        _merge(settings, {"hooks": {"state": trust}})


def _uninstall(settings: Table, file: Path) -> None:
    if settings.get(_GRACE) == _GRACE_MS:
        del settings[_GRACE]
    if _existing(settings, "mcp_servers").pop(TOOL_SERVER, None) is not None:
        _drop_empty(settings, "mcp_servers")
    hooks = _existing(settings, "hooks")
    state = _existing(hooks, "state")
    for event in _EVENTS:
        if not (ours := _position(hooks, event)):
            continue
        theirs = [place for place in _handlers(hooks, event) if place != ours]
        state.pop(_key(file, event, *ours), None)
        group, index = ours
        if len(handlers := hooks[event][group]["hooks"]) > 1:
            del handlers[index]
        else:
            del hooks[event][group]
        # Trust goes by position, and the user's later hooks have moved up.
        for old, new in zip(theirs, _handlers(hooks, event), strict=True):
            if old != new and (key := _key(file, event, *old)) in state:
                state[_key(file, event, *new)] = state.pop(key)
        _drop_empty(hooks, event)
        _drop_empty(hooks, "state")
        _drop_empty(settings, "hooks")


def _existing(parent: Table, key: str) -> Table:
    if not isinstance(found := parent.get(key, {}), dict):
        raise ValueError(f"`{key}` must be a table")
    return found


def _merge(table: Table, wanted: Table) -> None:
    for key, value in wanted.items():
        if isinstance(value, dict) and key in table:
            _merge(_existing(table, key), value)
        elif table.get(key) != value:
            table[key] = value


def _drop_empty(parent: Table, key: str) -> None:
    if not parent.get(key):
        parent.pop(key, None)


def _handlers(hooks: Table, event: str) -> dict[tuple[int, int], Table]:
    """An event's hooks, by their group and their place in it."""
    try:
        groups = [group.get("hooks", []) for group in hooks.get(event, [])]
        return {(g, i): each for g, group in enumerate(groups) for i, each in enumerate(group)}
    except (TypeError, AttributeError):
        raise ValueError(f"`hooks.{event}` must be a list of tables") from None


def _position(hooks: Table, event: str) -> tuple[int, int] | None:
    """Of Heeler's hook, whichever Python it was installed with."""
    return next((at for at, each in _handlers(hooks, event).items() if _HOOK in str(each)), None)


def _key(file: Path, event: str, group: int, index: int) -> str:
    """A hook's name in `hooks.state`."""
    return f"{file}:{_snake_case(event)}:{group}:{index}"


def fingerprint(event: str, handler: Mapping[str, object]) -> str:
    """What Codex records when a person trusts a hook, as they do by agreeing to this change."""
    identity = {"event_name": _snake_case(event), "hooks": [{**handler, "async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _snake_case(event: str) -> str:
    return re.sub(r"\B[A-Z]", r"_\g<0>", event).lower()
