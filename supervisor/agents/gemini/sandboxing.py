"""What Gemini CLI is given in Heeler's sandbox: its settings, and its login."""

from .. import services
from ..adapter import Launch, Needs
from ..private_home import PrivateHome, table_in, without_logins
from .conversations import user_folder

_SHOWN = (
    *("GEMINI.md", ".env", "gemini-credentials.json", "google_accounts.json", "keybindings.json"),
    *("agents", "commands", "policies", "skills", "tmp/bin"),
)
_VARIABLES = ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_*", "GOOGLE_*_BASE_URL")
_GOOGLE_ACCOUNT = services.Service(
    "cloudcode-pa.googleapis.com", (), ("oauth2.googleapis.com", "www.googleapis.com")
)


def needs(launch: Launch) -> Needs:
    given = launch.environment
    home = PrivateHome(launch, user_folder(given).parent)
    settings = table_in(home.users / ".gemini/settings.json")
    servers = without_logins(settings.get("mcpServers", {}))
    home.write(".gemini/settings.json", {**settings, "mcpServers": servers})
    home.show(*(f".gemini/{name}" for name in _SHOWN))

    match settings.get("security", {}).get("auth", {}).get("selectedType"):
        case "oauth-personal":
            home.lend_login(".gemini/oauth_creds.json")
            domains = services.domains(_GOOGLE_ACCOUNT, given.get("CODE_ASSIST_ENDPOINT"))
        case "vertex-ai":
            vertex = services.vertex(given.get("GOOGLE_CLOUD_LOCATION", "global"))
            domains = services.domains(vertex, given.get("GOOGLE_VERTEX_BASE_URL"))
        case _:
            keyed = services.BY_PROVIDER["google"]
            domains = services.domains(keyed, given.get("GOOGLE_GEMINI_BASE_URL"))
    variables = {"GEMINI_CLI_HOME": str(home.path), "GEMINI_SANDBOX": "false"}
    return home.needs(variables, domains, (*_VARIABLES, "CODE_ASSIST_ENDPOINT"))
