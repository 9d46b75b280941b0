"""What OpenCode is given in Heeler's sandbox: its settings, and the login of its model's provider.

Its folders for settings, data, state and cache all become one, and so it has a database of its own.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from .. import services
from ..adapter import Launch, Needs
from ..conversations import user_path
from ..private_home import PrivateHome, table_in
from . import conversations, invocation

_SETTINGS = ("config.json", "opencode.json", "opencode.jsonc")
_EXTRA = "extra.json"
"""The copy of the file that `OPENCODE_CONFIG` names, which is hidden."""
_SHOWN = {
    "config": (
        *("AGENTS.md", "tui.json", "tui.jsonc", "themes", "prompts", "node_modules"),
        *(kind + s for kind in ("agent", "command", "plugin", "skill", "tool") for s in ("", "s")),
    ),
    "cache": ("models.json", "packages", "bin"),
}
_REMEMBERED = ("model.json", "kv.json")
# With this it believes that it has its package for plugins, which it could not download.
_LOCK = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}


def needs(launch: Launch) -> Needs:
    users = {kind: conversations.folder(launch.environment, kind) for kind in conversations.FOLDERS}
    files = {name: table_in(users["config"] / name) for name in _SETTINGS}
    if extra := launch.environment.get("OPENCODE_CONFIG"):
        files[_EXTRA] = table_in(user_path(launch.environment, extra))
    remembered = {name: table_in(users["state"] / name) for name in _REMEMBERED}
    logins = table_in(users["data"] / "auth.json")
    given = json.loads(launch.environment.get("OPENCODE_CONFIG_CONTENT") or "{}")
    layers = [*files.values(), given]
    chosen = _providers(launch, layers, remembered["model.json"], logins)

    home = PrivateHome(launch, users["data"].parent)
    home.lend_login("opencode/auth.json", chosen)
    for name, table in (*remembered.items(), ("package-lock.json", _LOCK)):
        home.write(f"opencode/{name}", table)
    for name, settings in files.items():
        home.write(f"opencode/{name}", _sifted(settings, chosen))
    if not (users["config"] / "node_modules").exists():
        home.write("opencode/node_modules/.keep", b"")
    for kind, names in _SHOWN.items():
        home.show(*(f"opencode/{name}" for name in names), below=users[kind].parent)

    listed = table_in(users["cache"] / "models.json")
    domains, names = list[str](), ["OPENCODE_*", "BUN_*"]
    for name in chosen:
        own = [each["provider"][name] for each in layers if name in each.get("provider", {})]
        urls = [each.get("options", {}).get("baseURL") or each.get("api") for each in own]
        subscribed = name == "openai" and logins.get(name, {}).get("type") == "oauth"
        service = services.CHATGPT if subscribed else services.BY_PROVIDER.get(name)
        usual = {} if service else listed.get(name, {})
        domains += services.domains(service, *(urls if any(urls) else [usual.get("api")]))
        names += service.variables if service else usual.get("env", ())
        names += re.findall(r"\{env:(\w+)\}", json.dumps(own))
    variables = {f"XDG_{kind.upper()}_HOME": str(home.path) for kind in conversations.FOLDERS}
    variables |= {f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "MODELS_FETCH")}
    if extra:
        variables["OPENCODE_CONFIG"] = str(home.path / "opencode" / _EXTRA)
    return home.needs(variables | {"OPENCODE_DB": conversations.DATABASE}, domains, names)


def _sifted(settings: Mapping[str, Any], chosen: list[str]) -> dict[str, Any]:
    """Less the keys of other providers, and the MCP servers that are remote or get variables."""
    providers, servers = settings.get("provider", {}), settings.get("mcp", {})
    return {
        **settings,
        "provider": {name: it for name, it in providers.items() if name in chosen},
        "mcp": {n: it for n, it in servers.items() if not (it.get("url") or it.get("environment"))},
    }


def _providers(
    launch: Launch,
    layers: list[dict[str, Any]],
    remembered: Mapping[str, Any],
    logins: Mapping[str, Any],
) -> list[str]:
    """Those that may serve its model. With no model named anywhere, it picks among them all."""
    choice = invocation.choice(launch)
    agent = choice["agent"] or "build"
    latest = layers[::-1]
    agents = (each.get("agent", {}).get(agent, {}) for each in latest)
    named = [each.get("model") for each in (choice, *agents, *latest)]
    named += [each.get("providerID") for each in remembered.get("recent", ())]
    if model := next(filter(None, named), None):
        return [model.partition("/")[0]]
    configured = (name for each in layers for name in each.get("provider", {}))
    return [*dict.fromkeys([*configured, *logins, *services.BY_PROVIDER])]
