"""What Gemini CLI is given in Heeler's sandbox: its settings, and its login."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import services
from ..adapter import Launch, Needs
from ..private_home import PrivateHome, without_logins
from .conversations import user_folder

_SHOWN = (
    *("GEMINI.md", ".env", "gemini-credentials.json", "google_accounts.json", "keybindings.json"),
    *("agents", "commands", "policies", "skills", "tmp/bin"),
)
_VARIABLES = ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_*", "GOOGLE_*_BASE_URL")
_GOOGLE_ACCOUNT = services.Service(
    "cloudcode-pa.googleapis.com", (), ("oauth2.googleapis.com", "www.googleapis.com")
)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def needs(launch: Launch) -> Needs:
    given = launch.environment
    home = PrivateHome(launch, user_folder(given).parent)
    settings = _settings(home.users / ".gemini/settings.json")
    servers = without_logins(settings.get("mcpServers", {}))
    home.write(".gemini/settings.json", {**settings, "mcpServers": servers})
    home.show(*(f".gemini/{name}" for name in _SHOWN))

    match settings.get("security", {}).get("auth", {}).get("selectedType"):
        case "oauth-personal":
            home.lend_login(".gemini/oauth_creds.json")
            domains = services.domains(_GOOGLE_ACCOUNT, given.get("CODE_ASSIST_ENDPOINT"))
        case "vertex-ai":
            region = given.get("GOOGLE_CLOUD_LOCATION", "global")
            host = f"{region}-aiplatform.googleapis.com".removeprefix("global-")
            vertex = services.Service(host, (), ("oauth2.googleapis.com",))
            domains = services.domains(vertex, given.get("GOOGLE_VERTEX_BASE_URL"))
        case _:
            keyed = services.BY_PROVIDER["google"]
            domains = services.domains(keyed, given.get("GOOGLE_GEMINI_BASE_URL"))
    variables = {"GEMINI_CLI_HOME": str(home.path), "GEMINI_SANDBOX": "false"}
    return home.needs(variables, domains, (*_VARIABLES, "CODE_ASSIST_ENDPOINT"))


def _settings(file: Path) -> dict[str, Any]:
    """They may have comments. If they cannot be read, it tells of that outside."""
    with suppress(OSError, ValueError):
        plain = _STRING_OR_COMMENT.sub(r"\1", file.read_text("utf-8"))
        if isinstance(table := json.loads(plain), dict):
            return table
    return {}
