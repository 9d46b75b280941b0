"""Decides what a sandboxed command may see and change, and how it is started."""

import os
import pwd
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ...recovery.files import make_folder, write_whole
from ...recovery.home import Home
from ..config import Grants
from ..startup import python_module
from . import keeper_input
from .keeper_input import Kind, Login, Mount, Orders

# Whole folders where that can be: a file that is replaced loses what was mounted over it.
_SECRETS = (
    *(".ssh", ".gnupg", ".password-store", ".pki", ".netrc", ".authinfo", ".git-credentials"),
    *(".git-credential-cache", ".cache/git/credential", ".aws", ".azure", ".kube", ".docker"),
    *(".oci", ".boto", ".s3cfg", ".vault-token", ".terraform.d", ".terraformrc", ".pulumi"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".gem/credentials", ".m2/settings.xml", ".pgpass"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gradle/gradle.properties", ".my.cnf"),
    *(".composer/auth.json", ".cache/huggingface/token", ".mozilla", ".thunderbird", ".op"),
    *(".Xauthority", ".bash_history", ".zsh_history", ".python_history", ".psql_history"),
    *(".claude", ".claude.json", ".codex", ".pi"),
)
_CONFIGURED_SECRETS = (
    *("gh", "glab-cli", "hub", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops"),
    *("containers/auth.json", "pypoetry/auth.toml", "composer/auth.json", "github-copilot"),
    *("google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "1Password", "Bitwarden"),
    *("keepassxc", "heeler", "opencode"),
)
_STORED_SECRETS = ("keyrings", "kwalletd", "opencode", "uv/credentials", "fish/fish_history")
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
_NAMING_SECRETS = (
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "NETRC", "KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XAUTHORITY"),
    *("PI_CODING_AGENT_DIR", "OPENCODE_CONFIG", "SSH_AUTH_SOCK"),
)

_BASIC_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD", "TZ", "LANG", "LANGUAGE", "LC_*", "CI"),
    *("COLORTERM", "NO_COLOR", "FORCE_COLOR", "TERMINFO", "TERMINFO_DIRS", "LOCALE_ARCHIVE"),
    *("EDITOR", "VISUAL", "PAGER", "*_PAGER", "MANPAGER", "XDG_*_HOME", "XDG_*_DIRS"),
    *("GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"),
    *("GIT_CONFIG_NOSYSTEM", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_TERMINAL_PROMPT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_ROOT", "PYENV_VERSION", "NODE_PATH"),
    *("NVM_DIR", "JAVA_HOME", "GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "GEM_HOME"),
    *("GEM_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "RUSTUP_TOOLCHAIN", "RBENV_ROOT"),
    *("RBENV_VERSION", "ASDF_DIR", "ASDF_DATA_DIR", "ASDF_*_VERSION", "MISE_DATA_DIR"),
    *("VOLTA_HOME", "PNPM_HOME", "BUN_INSTALL", "SDKMAN_DIR", "DOTNET_ROOT", "CC", "CXX"),
    *("HEELER_HOME", "HEELER_STATE_DIR", "HEELER_CONFIG_FILE", "HEELER_RUN", "HEELER_PLAN"),
    *("HEELER_STEP", "HEELER_ARCHETYPE", "HEELER_PORT", "HEELER_REPO"),
)
LOGIN_VARIABLES = (
    *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_*", "OPENAI_*", "CODEX_API_KEY", "GEMINI_*"),
    *("GOOGLE_API_KEY", "OPENCODE_API_KEY", "OPENROUTER_API_KEY", "COPILOT_GITHUB_TOKEN"),
    *("CEREBRAS_API_KEY", "DEEPSEEK_API_KEY", "FIREWORKS_API_KEY", "GROQ_API_KEY"),
    *("MISTRAL_API_KEY", "MOONSHOT_API_KEY", "XAI_API_KEY", "ZAI_API_KEY", "OPENCODE_AUTH_CONTENT"),
)
"""A profile sets these for its agent, and not for the checks that share its other variables."""

TEMPORARY = ("/tmp", "/var/tmp")
_PACKAGE = Path(__file__).parents[2]
_HEELERS_CODE = (sys.prefix, *(str(_PACKAGE / name) for name in ("supervisor", "recovery", "tui")))


@dataclass(frozen=True)
class Policy:
    folder: Path
    writes: bool = False
    grants: Grants = field(default_factory=Grants)
    """With paths in full, and with the names of all the variables that it gets beyond the basic."""
    mounts: Sequence[Mount] = ()
    """They overrule the grants."""
    needed: Sequence[str] = ()
    """Paths that must be there to read even if they lie in a temporary folder."""
    repo: str = ""
    run: str | None = None
    signals: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    """They hold only inside, so that what the caller's values name is still hidden."""
    logins: tuple[Login, ...] = ()


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def variables(environment: Mapping[str, str], more: Sequence[str] = ()) -> dict[str, str]:
    names = (*_BASIC_VARIABLES, *more)
    kept = {name: value for name, value in environment.items() if matches(name, names)}
    return kept | {"TMPDIR": "/tmp"}


def user_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def secret_places(environment: Mapping[str, str]) -> list[str]:
    """As they are spelled, whether or not they exist."""
    found = [*_SYSTEM_SECRETS]
    found += (each for name in _NAMING_SECRETS for each in environment.get(name, "").split(":"))
    homes = {str(user_folder(environment))}
    with suppress(KeyError):  # HOME may have been changed for this one call.
        homes.add(pwd.getpwuid(os.getuid()).pw_dir)
    for names, usual, variable in (
        (_SECRETS, "", ""),
        (_CONFIGURED_SECRETS, ".config", "XDG_CONFIG_HOME"),
        (_STORED_SECRETS, ".local/share", "XDG_DATA_HOME"),
        (("heeler",), ".local/state", "XDG_STATE_HOME"),
        ((".gemini",), "", "GEMINI_CLI_HOME"),
    ):
        folders = (*(Path(home, usual) for home in homes), Path(environment.get(variable, "")))
        found += (str(folder / name) for folder in folders for name in names)
    return [path for path in dict.fromkeys(found) if path.startswith("/")]


def mounts_of(kind: Kind, paths: Iterable[str | Path]) -> list[Mount]:
    """For those that exist, each where its links lead."""
    real = (os.path.realpath(path) for path in paths if os.path.exists(path))  # noqa: PTH110
    return [Mount(kind, path, path) for path in real]


def _out_of_temporary(paths: Iterable[str]) -> Iterator[Mount]:
    """A project or a tool that lives in one stays readable, with what lies beside it."""
    there = filter(os.path.exists, paths)
    for path in {Path(form) for each in there for form in (each, os.path.realpath(each))}:
        for folder in filter(path.is_relative_to, TEMPORARY):
            tops = (Path(folder, top) for top in path.relative_to(folder).parts[:1])
            yield from (_as_spelled(top) for top in tops if not top.is_socket())
        if path.is_relative_to("/run") and path.parts[2:] and path.is_dir():
            yield _as_spelled(path)


def _as_spelled(path: Path) -> Mount:
    return Mount("read", str(path), os.path.realpath(path))


def _mounts(home: Home, policy: Policy, environment: Mapping[str, str]) -> list[Mount]:
    folder = Path(os.path.realpath(policy.folder))
    places = (*environment.get("PATH", "").split(":"), policy.repo, *policy.needed)
    # NixOS has its programs in the last.
    places += (sys.base_prefix, environment.get("HOME", ""), "/run/current-system")
    # What is in the folder may be a link that the last sandbox has made.
    needed = (each for each in places if each[:1] == "/" and folder not in Path(each).parents)
    needed = (*needed, *_HEELERS_CODE)
    sessions = (environment.get("XDG_RUNTIME_DIR", ""), "/var/tmp", "/run")
    hidden = (*secret_places(environment), home.state, home.workspaces, home.config_file)
    granted = [*mounts_of("read", policy.grants.read), *mounts_of("write", policy.grants.write)]
    granted += mounts_of("write" if policy.writes else "read", [folder])
    opened = [each.target for each in granted if each.kind == "write"]
    code = mounts_of("read", _HEELERS_CODE)
    return [
        *mounts_of("private", (each for each in sessions if each not in ("", "/tmp"))),
        *_out_of_temporary([*needed, str(folder)]),
        *mounts_of("hide", hidden),
        *mounts_of("read", [home.bin]),
        *granted,
        *(each for each in code if any(map(Path(each.target).is_relative_to, opened))),
        *policy.mounts,
    ]


def keeper(
    home: Home,
    program: str,
    policy: Policy,
    environment: Mapping[str, str],
    *,
    reused: Path | None = None,
) -> list[str]:
    """The words to put before a command. The keeper itself must be given a harmless environment.

    The orders serve one command, unless they are written to a file that is `reused`.
    """
    lower = {name.lower(): value for name, value in environment.items()}
    wanted = Orders(
        program=program,
        cwd=os.path.realpath(policy.folder),
        environment={**variables(environment, policy.grants.env), **policy.variables},
        mounts=_mounts(home, policy, environment),
        domains=[*policy.grants.domains],
        proxies={
            scheme: lower[f"{scheme}_proxy"]
            for scheme in ("http", "https", "no")
            if policy.grants.domains and f"{scheme}_proxy" in lower
        },
        run=policy.run,
        signals=policy.signals,
        reused=bool(reused),
        changing=[os.path.realpath(policy.repo)] if policy.repo else [],
        logins=policy.logins,
    )
    file = reused or make_folder(home.live_sandboxes) / f"{secrets.token_hex(8)}.json"
    write_whole(file, keeper_input.encode(wanted), durable=False)
    return [*python_module("supervisor.sandbox.keeper"), str(file)]
