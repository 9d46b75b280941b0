"""What Pi is given in Heeler's sandbox: its settings, and the login of its model's provider."""

import fnmatch
import json
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from .. import services
from ..adapter import Launch, Needs
from ..private_home import PrivateHome, table_in, without_logins
from .conversations import user_folder

_SHOWN = (
    *("AGENTS.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md", "keybindings.json"),
    *("extensions", "skills", "prompts", "themes", "bin", "npm", "git"),
)
_MAKERS = {
    "claude|opus|sonnet|haiku": ("anthropic",),
    r"gpt|^o\d": ("openai", "openai-codex"),
    "gemini": ("google",),
}


def needs(launch: Launch) -> Needs:
    home = PrivateHome(launch, user_folder(launch.environment))
    settings, models, tools, logins = (
        table_in(home.users / f"{name}.json") for name in ("settings", "models", "mcp", "auth")
    )
    configured = models.get("providers", {})
    chosen = _providers(launch, settings, configured, logins)
    own = {name: configured[name] for name in chosen if name in configured}
    home.write("settings.json", settings)
    home.write("models.json", {**models, "providers": own})
    home.write("mcp.json", {**tools, "mcpServers": without_logins(tools.get("mcpServers", {}))})
    home.show(*_SHOWN)
    home.lend_login("auth.json", chosen)

    domains, names = list[str](), ["PI_*"]
    for name in chosen:
        service, given = services.BY_PROVIDER.get(name), own.get(name, {})
        urls = (each.get("baseUrl") for each in (given, *given.get("models", ())))
        domains += services.domains(service, *urls)
        names += service.variables if service else ()
        # A key or a header may be the name of a variable.
        values = (given.get("apiKey"), given.get("headers"), logins.get(name, {}).get("key"))
        names += re.findall(r'(?:\$\{?|"(?=[A-Z_0-9]+"))(\w+)', json.dumps(values))
    return home.needs({"PI_CODING_AGENT_DIR": str(home.path)}, domains, names)


def _providers(
    launch: Launch,
    settings: Mapping[str, Any],
    configured: Mapping[str, Any],
    logins: Mapping[str, Any],
) -> list[str]:
    """Those that may serve its model. With no model named anywhere, Pi picks any that has a key."""
    flags = dict(pairwise(launch.profile.args))
    model = flags.get("--model") or launch.run.model or ""
    known = [*dict.fromkeys([*configured, *logins, *services.BY_PROVIDER])]
    if provider := flags.get("--provider"):
        return [provider]
    if (prefix := model.partition("/")[0]) in known:
        return [prefix]
    usual = [settings["defaultProvider"]] if settings.get("defaultProvider") else []
    usable = [
        name
        for name in known
        if name in configured
        or name in logins
        or any(
            fnmatch.filter(launch.environment, it) for it in services.BY_PROVIDER[name].variables
        )
    ]
    if not model:
        return usual or usable
    listing = [
        name
        for name, given in configured.items()
        if any(model.partition(":")[0] in each.get("id", "") for each in given.get("models", ()))
    ]
    makers = [name for words, names in _MAKERS.items() if re.search(words, model) for name in names]
    return [*dict.fromkeys(listing or [*makers, *usual])] or usable
