"""What Codex is given in Heeler's sandbox: its settings, its login and its provider's service."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomlkit

from ....recovery.files import written_whole
from ...sandbox import untrusted
from .. import private_home, services
from ..adapter import Launch, Needs
from ..settings_files import Table, unreadable
from . import conversations
from .invocation import server_arguments

_SHOWN = ("AGENTS.md", "AGENTS.override.md", "agents", "hooks.json", "hooks", "packages")
_ALSO_SHOWN = ("plugins", "prompts", "rules", "skills")
_VARIABLES = ("OPENAI_*", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE")
_LOCAL = {"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}


def needs(launch: Launch) -> Needs:
    home = private_home.PrivateHome(launch, conversations.user_folder(launch.environment))
    config = _config(home.users / "config.toml")
    whole = reduce(_merged, _overrides(launch.profile.args), config)
    name = whole.get("model_provider", "openai")
    provider = whole.get("model_providers", {}).get(name, {})
    config["model_providers"] = {
        key: each for key, each in config.get("model_providers", {}).items() if key == name
    }
    config["mcp_servers"] = private_home.without_logins(config.get("mcp_servers", {}))
    # Its databases must be its own, and no keyring is in reach.
    config |= {"sqlite_home": str(home.path), "cli_auth_credentials_store": "file"}
    config.pop("log_dir", None)
    home.write("config.toml", tomlkit.dumps(config).encode())
    home.show(*_SHOWN, *_ALSO_SHOWN)
    _bring_conversation(launch, home.path)

    url = provider.get("base_url") or _LOCAL.get(name)
    names = [
        *filter(None, [provider.get("env_key")]),
        *provider.get("env_http_headers", {}).values(),
    ]
    domains = [*services.domains(None, url)]
    if name == "openai" or provider.get("requires_openai_auth"):
        home.lend_login("auth.json")
        url = url or whole.get("openai_base_url") or launch.environment.get("OPENAI_BASE_URL")
        domains += services.domains(services.OPENAI, url)
        domains += services.domains(services.CHATGPT, whole.get("chatgpt_base_url"), url)
        names += _VARIABLES
    return home.needs({"CODEX_HOME": str(home.path)}, domains, names)


def bring_out_if_lifted(launch: Launch) -> None:
    """A conversation that began in a sandbox and goes on without one moves to the user's folder."""
    run = launch.run
    usual = rf".*/(sessions(/\d+){{3}}/rollout-[\dT-]+{re.escape(run.conversation)}\.jsonl)"
    found = re.fullmatch(usual, run.transcript or "")
    if found and launch.resumes and untrusted.is_theirs(found[0]) and not run.sandbox:
        target = conversations.user_folder(launch.environment) / found[1]
        with untrusted.open_file(Path(found[0])) as source, written_whole(target) as copy:
            shutil.copyfileobj(source, copy)


def _config(file: Path) -> Table:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise unreadable(file, error) from None


def _overrides(arguments: Sequence[str]) -> Iterator[Table]:
    """A profile's `-c KEY=VALUE`. A value that is not TOML is text."""
    for flag, setting in pairwise(server_arguments(arguments)):
        if flag in ("-c", "--config"):
            key, _, value = setting.partition("=")
            for form in (value, tomlkit.string(value).as_string()):
                with suppress(ValueError):
                    yield tomllib.loads(f"{key}={form}")
                    break


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over


def _bring_conversation(launch: Launch, private: Path) -> None:
    """Codex finds the one to continue or to copy by its id, among those in its own folder."""
    source = launch.earlier_transcript
    if not source or private_home.is_own(launch.home, launch.run, source):
        return
    files = [Path(source)]
    if untrusted.is_theirs(files[0]):
        # A copy refers to its original, and a sandbox's folder has nothing else.
        sessions = next((each for each in files[0].parents if each.name == "sessions"), None)
        files += [Path(top, name) for top, _, names in os.walk(sessions or "") for name in names]
    for file in dict.fromkeys(files):
        with suppress(FileNotFoundError):
            name = "/".join((private.name, "sessions", *file.parts[-4:]))
            private_home.within_reach(launch, str(file), name)
