"""What Claude Code is given in Heeler's sandbox: its settings, its login and its service."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from .. import conversations, services
from ..adapter import Launch, Needs
from ..private_home import PrivateHome, table_in, without_logins
from ..settings_files import Table
from .conversations import user_folder

_SHOWN = (
    *("CLAUDE.md", "keybindings.json", "agents", "commands", "hooks", "output-styles"),
    *("plugins", "rules", "skills", "local"),
)
_SCRIPTS = ("*.sh", "*.py", "*.js", "*.mjs")
_VARIABLES = ("ANTHROPIC_*", "CLAUDE_CODE_*", "DISABLE_*", "BASH_*_MS", "MAX_*_TOKENS", "MCP_*OUT")
_CLOUDS = {
    "BEDROCK": ("AWS_*",),
    "VERTEX": ("CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_*"),
    "FOUNDRY": (),
}


def needs(launch: Launch, given: Table) -> Needs:
    """`given` are the profile's settings. A project's could be a sandbox's work."""
    environment = launch.environment
    users = user_folder(environment)
    home, settings = PrivateHome(launch, users), table_in(users / "settings.json")
    home.write("settings.json", settings)
    home.write(".claude.json", _state(users_state(environment), launch))
    home.show(*_SHOWN, *(file.name for pattern in _SCRIPTS for file in users.glob(pattern)))
    home.lend_login(".credentials.json", ["claudeAiOauth"])

    told = {**environment, **settings.get("env", {}), **given.get("env", {})}
    used = (name for name in _CLOUDS if str(told.get(f"CLAUDE_CODE_USE_{name}")) in ("1", "true"))
    cloud = next(used, None)
    variables = {"CLAUDE_CONFIG_DIR": str(home.path), "CLAUDE_CODE_TMPDIR": "/tmp"}
    variables["DISABLE_AUTOUPDATER"] = "1"
    return home.needs(
        variables, _domains(told, cloud), (*_VARIABLES, *_CLOUDS.get(cloud or "", ()))
    )


def users_state(environment: Mapping[str, str]) -> Table:
    beside = conversations.user_path(environment, environment.get("CLAUDE_CONFIG_DIR") or "~/")
    return table_in(beside / ".claude.json")


def _state(users: Table, launch: Launch) -> Table:
    """Less what it remembers of other projects, and the logins of MCP servers."""
    own = (launch.run.repo, str(Path(launch.run.workspace.path)))
    projects = {path: _sifted(it) for path, it in users.get("projects", {}).items() if path in own}
    return {**_sifted(users), "projects": projects}


def _sifted(table: Table) -> Table:
    return {**table, "history": [], "mcpServers": without_logins(table.get("mcpServers", {}))}


def _domains(told: Mapping[str, str], cloud: str | None) -> Iterator[str]:
    if not cloud:
        return services.domains(services.ANTHROPIC, told.get("ANTHROPIC_BASE_URL"))
    region, resource = told.get("AWS_REGION", "us-east-1"), told.get("ANTHROPIC_FOUNDRY_RESOURCE")
    usual = {
        "BEDROCK": services.Service(f"bedrock-runtime.{region}.amazonaws.com"),
        "VERTEX": services.vertex(told.get("CLOUD_ML_REGION", "us-east5")),
        "FOUNDRY": services.Service(f"{resource}.services.ai.azure.com"),
    }
    return services.domains(usual[cloud], told.get(f"ANTHROPIC_{cloud}_BASE_URL"))
