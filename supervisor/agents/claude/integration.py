"""What a user's Claude Code files must hold for it to be a parent: tools, hooks and skills."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ... import text
from ..adapter import TOOL_SERVER, installed_commands, installed_skills, tool_command
from ..settings_files import Table, unreadable
from . import settings, status
from .events import PARENT_EVENTS

_Part = TypeVar("_Part", Table, list[Any])


def wanted_files(environment: Mapping[str, str], *, remove: bool) -> dict[Path, str | None]:
    folder = status.user_folder(environment)
    state = (folder if environment.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json"
    changes = {folder / "settings.json": _hooks_and_rule, state: _server}
    edited = {file: _edited(file, partial(how, remove=remove)) for file, how in changes.items()}
    edited |= installed_commands(folder / "commands", remove=remove)
    return edited | installed_skills(folder / "skills", remove=remove)


def _edited(file: Path, change: Callable[[Table], None]) -> str | None:
    """The file's text after a change, laid out as it was."""
    before = text.decode(str(file), file.read_bytes()) if file.exists() else None
    table = settings.parse(file, before or "")
    try:
        change(table)
    except ValueError as error:
        raise unreadable(file, error) from None
    if table == settings.parse(file, before or ""):
        return before
    if not table:
        return None
    layout = before if before and before.strip(" \n{}") else '{\n  "": 0\n}\n'
    indent = re.search(r"\n([ \t]+)\"", layout)
    after = json.dumps(table, indent=indent and indent[1], ensure_ascii=False)
    # Half of a surrogate pair can be written only as an escape.
    return after.encode(errors="backslashreplace").decode() + layout[len(layout.rstrip()) :]


def _server(state: Table, *, remove: bool) -> None:
    servers = _part(state, "mcpServers", {})
    if not remove:
        ours = settings.tool_server(tool_command(integrated=True))
        state["mcpServers"] = servers | {TOOL_SERVER: _part(servers, TOOL_SERVER, {}) | ours}
    elif servers.pop(TOOL_SERVER, None) is not None:
        _put(state, "mcpServers", servers)


def _hooks_and_rule(table: Table, *, remove: bool) -> None:
    hooks = _part(table, "hooks", {})
    for event, wanted in settings.hooks(PARENT_EVENTS).items():
        groups = _part(hooks, event, [])
        ours = [group for group in groups if settings.HOOK in str(group)]
        if ours != ([] if remove else wanted):
            theirs = filter(None, (_less_ours(each) if each in ours else each for each in groups))
            _put(hooks, event, [*theirs, *([] if remove else wanted)])
            _put(table, "hooks", hooks)
    permissions = _part(table, "permissions", {})
    rules = _part(permissions, "allow", [])
    if (settings.TOOLS_RULE in rules) == remove:
        theirs = [rule for rule in rules if rule != settings.TOOLS_RULE]
        _put(permissions, "allow", theirs if remove else [*theirs, settings.TOOLS_RULE])
        _put(table, "permissions", permissions)


def _less_ours(group: Table) -> Table | None:
    """The user may have put a hook of their own beside Heeler's."""
    handlers = [each for each in _part(group, "hooks", []) if settings.HOOK not in str(each)]
    return group | {"hooks": handlers} if handlers else None


def _part(parent: Table, key: str, empty: _Part) -> _Part:
    found = parent.get(key, empty)
    if not isinstance(found, type(empty)):
        raise ValueError(f"`{key}` must be {'a list' if empty == [] else 'an object'}")
    return found


def _put(parent: Table, key: str, value: object) -> None:
    if value:
        parent[key] = value
    else:
        parent.pop(key, None)
