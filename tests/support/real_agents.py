"""A throwaway user whose Pi, Claude Code and Codex all talk to the mock model."""

import json
import shutil
import socket
import tempfile
import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path

from support.model import Shell, Write
from support.waiting import until

BIN = Path(__file__).resolve().parents[2] / ".agents" / "bin"
_NATIVE_CODEX = BIN.with_name("native") / "codex"
CLIS = ("pi", "claude", "codex", "opencode", "gemini")
MODELS = {"pi": "claude-sonnet-4-6", "claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}
MODELS["gemini"] = "gemini-2.5-pro"
MODELS["opencode"] = "claude-sonnet-4-6"
KEY = "made-up-key"


class RealAgents:
    """Builds a home under `root`. A bare `pi`, `claude` or `codex` then works in `env`.

    `env` is the whole environment: merging it with os.environ would hand a CLI real keys.
    Users with the same `cache` folder share what Pi has compiled, and nothing else.
    """

    def __init__(self, root, model_url, cache):
        _require_isolation()
        self.home = Path(root).resolve() / "home"
        self.home.mkdir(mode=0o700, parents=True)
        # Its own, because sandboxes let an agent write anywhere in TMPDIR. And short, or the
        # sockets of Claude Code's sandbox would not fit.
        temporary = tempfile.mkdtemp(dir="/tmp")
        weakref.finalize(self, shutil.rmtree, temporary, ignore_errors=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "TMPDIR": temporary,
            "XDG_RUNTIME_DIR": temporary,
        }
        self._write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        self._configure_pi(model_url, cache)
        self._configure_claude(model_url)
        self._configure_codex(model_url)
        self._configure_gemini(model_url)
        self._configure_opencode(model_url)

    def trust(self, repository):
        """Answers the folder trust dialogs in advance, for the repository's worktrees too."""
        path = str(Path(repository).resolve())
        state = json.loads((self.home / ".claude.json").read_text())
        state.setdefault("projects", {})[path] = {"hasTrustDialogAccepted": True}
        self._write(".claude.json", json.dumps(state))
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write(f'\n[projects.{json.dumps(path)}]\ntrust_level = "trusted"\n')
        folders = json.loads((self.home / ".gemini/trustedFolders.json").read_text())
        self._write(".gemini/trustedFolders.json", json.dumps(folders | {path: "TRUST_FOLDER"}))

    def subscribe_to_claude(self):
        """Only with a subscription's login, here a made-up one, does it know of allowances."""
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        self.env["CLAUDE_CODE_OAUTH_TOKEN"] = settings["env"].pop("ANTHROPIC_AUTH_TOKEN")
        self._write(".claude/settings.json", json.dumps(settings))

    def skip_codex_launcher(self):
        """npm's `codex` starts Node only to become the native program, and Node takes longer."""
        self.env["PATH"] = f"{_NATIVE_CODEX.parent}:{self.env['PATH']}"

    def _configure_pi(self, url, cache):
        self.env["PI_OFFLINE"] = "1"
        self.env["NODE_COMPILE_CACHE"] = str(cache / "node")
        # Pi's loader of TypeScript has no setting for where it keeps its work.
        (cache / "jiti").mkdir(exist_ok=True, parents=True)
        Path(self.env["TMPDIR"], "jiti").symlink_to(cache / "jiti")
        provider = {"baseUrl": url, "apiKey": KEY}
        self._write(".pi/agent/models.json", json.dumps({"providers": {"anthropic": provider}}))
        settings = {
            "defaultProvider": "anthropic",
            "defaultModel": MODELS["pi"],
            "retry": {"maxRetries": 1, "baseDelayMs": 10},
        }
        self._write(".pi/agent/settings.json", json.dumps(settings))

    def _configure_claude(self, url):
        self.env["CLAUDE_CODE_TMPDIR"] = self.env["TMPDIR"]
        self._write(".claude.json", json.dumps({"hasCompletedOnboarding": True}))
        variables = {
            "ANTHROPIC_BASE_URL": url,
            # ANTHROPIC_API_KEY would raise a dialog.
            "ANTHROPIC_AUTH_TOKEN": KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        settings = {"model": MODELS["claude"], "env": variables, "prefersReducedMotion": True}
        self._write(".claude/settings.json", json.dumps(settings))

    def _configure_codex(self, url):
        config = _CODEX_CONFIG.format(model=MODELS["codex"], url=url, key=KEY)
        self._write(".codex/config.toml", config)
        # Otherwise its shared daemon first copies the whole package here, which is 400 MB.
        (daemon := self.home / ".codex/packages/app-server-daemon").mkdir(parents=True)
        (daemon / "current").symlink_to(_NATIVE_CODEX.resolve().parents[1])

    def _configure_gemini(self, url):
        self.env["GEMINI_CLI_NO_RELAUNCH"] = "true"
        self.env |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
        settings = {
            "model": {"name": MODELS["gemini"]},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {
                "enableAutoUpdate": False,
                "enableAutoUpdateNotification": False,
                "maxAttempts": 1,
            },
            # On a busy machine, its terminal for commands loses the output of a quick one.
            "tools": {"shell": {"enableInteractiveShell": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "ui": {
                "showSpinner": False,
                "hideTips": True,
                "errorVerbosity": "full",
            },
        }
        self._write(".gemini/settings.json", json.dumps(settings))
        self._write(".gemini/trustedFolders.json", "{}")

    def _configure_opencode(self, url):
        price = {"cost": {"input": 3, "output": 15}, "limit": {"context": 10**6, "output": 64_000}}
        models = dict.fromkeys((MODELS["opencode"], "claude-haiku-4-5"), price)
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": f"anthropic/{MODELS['opencode']}",
            "agent": {"title": {"disable": True}},
            **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
        }
        self._write(".config/opencode/opencode.json", json.dumps(settings))
        provider = json.dumps({"npm": "@ai-sdk/anthropic", "models": models, "options": options})
        commented = f'// The mock.\n{{"provider": {{"anthropic": {provider}, /* No other. */ }}}}'
        self._write(".config/opencode/opencode.jsonc", commented)
        self._write(".local/state/opencode/kv.json", '{"animations_enabled": false}')
        # Otherwise it waits to download its package for plugins, which Heeler's does not use.
        locked = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self._write(".config/opencode/package-lock.json", json.dumps(locked))
        (self.home / ".config/opencode/node_modules").mkdir()
        self._write("no-models.json", "{}")
        self.env["OPENCODE_MODELS_PATH"] = str(self.home / "no-models.json")
        for part in ("MODELS_FETCH", "DEFAULT_PLUGINS", "FFF"):
            self.env[f"OPENCODE_DISABLE_{part}"] = "1"
        self.env["OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER"] = "1"
        # Compiling to machine code costs a short life a quarter more than it saves.
        self.env["BUN_JSC_useDFGJIT"] = "0"

    def _write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


_CODEX_CONFIG = """\
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
# Tests type so fast that Codex would take their Enter for part of a paste.
disable_paste_burst = true

# At each start it would try to clone a catalog of plugins, and unpack skills that no test uses.
[features]
plugins = false

[skills.bundled]
enabled = false

[tui]
animations = false

# Declines the offer of a newer model, whose tools the mock does not speak.
[notice.model_migrations]
"{model}" = "gpt-6-sol"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
experimental_bearer_token = "{key}"
request_max_retries = 0
stream_max_retries = 0

# Test repositories live in /tmp, where the sandbox would otherwise allow every write.
[sandbox_workspace_write]
exclude_slash_tmp = true
"""


def _require_isolation():
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise RuntimeError(
            f"Real agents must not reach a network, but found {', '.join(others)}. "
            "Run the tests under scripts/loopback-only."
        )
    programs = (*(BIN / cli for cli in CLIS), _NATIVE_CODEX)
    if missing := [str(program) for program in programs if not program.exists()]:
        raise RuntimeError(f"Not installed: {', '.join(missing)}. Run scripts/install-agents.")


def until_tools_connect(heeler):
    """An agent that the user started takes a prompt even before it has Heeler's tools."""
    # Asking sooner would start the supervisor, which is the tool server's to do.
    until(heeler.supervisor_listens, "a supervisor")
    heeler.until_event("parent.held")


def prompted(cli, prompt):
    """The arguments that begin a conversation with it."""
    return [{"opencode": "--prompt", "gemini": "-i"}.get(cli, "--"), prompt]


def submit(cli, terminal, model, text):
    """Submits what has been typed, which shows `text`, and returns the prompt that the model got.

    To Gemini CLI, an Enter just after a letter or a paste is part of that paste, and one just after
    a command may pick a completion that is out of date. With nothing typed, it does nothing.
    """
    terminal.see(text)
    earlier = len(model.requests)

    def prompt():
        return next((each.prompt for each in model.requests[earlier:] if text in each.prompt), None)

    if cli != "gemini":
        terminal.press("Enter")
        return terminal.until(prompt, f"a prompt with {text!r}")

    def press(_):
        terminal.press("End", "Enter")
        with suppress(AssertionError):
            until(prompt, timeout=2)

    return terminal.until(prompt, f"a prompt with {text!r}", pause=press)


def busy_sign(cli):
    """What its screen shows during a turn. That comes and goes later than Heeler hears of it."""
    signs = {"pi": "Working", "opencode": "esc interrupt", "gemini": "esc to cancel"}
    return signs.get(cli, "esc to interrupt")


def escape(cli, press, see):
    """Ends a turn from the keyboard. OpenCode wants the key twice, and not at once.

    A CLI may ask its model before its screen knows of the turn, and until then ignores the key.
    """
    see(busy_sign(cli))
    if cli == "opencode":
        press("Escape")
        see("again to interrupt")
    press("Escape")


def escape_in(heeler, run):
    escape(run["agent"], partial(heeler.press, run), partial(heeler.until_screen, run))


def yes(cli):
    """What a dialog offers, for allowing a tool."""
    return "Allow once" if cli in ("opencode", "gemini") else "Yes"


def needs_permission(cli, file):
    """A worker's call that creates a file outside its folder, which each CLI asks about."""
    return (
        Shell(f"touch {file}", escalate=True) if cli in ("codex", "gemini") else Write(file, "x\n")
    )
