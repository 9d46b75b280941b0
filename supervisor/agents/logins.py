"""Whether an agent seems to be logged in on this machine. No login is ever read."""

import re
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import HeelerError
from ..system import commands
from .claude import conversations as claude
from .codex import conversations as codex
from .gemini import conversations as gemini
from .opencode import conversations as opencode
from .pi import conversations as pi

_SECONDS = 20
_ANY_PROVIDERS_KEY = r"\w+_API_KEY|ANTHROPIC_\w*TOKEN"


class _Signs(NamedTuple):
    how: str
    """The command with which a person logs in."""
    variables: str
    folder: Callable[[Mapping[str, str]], Path]
    files: tuple[str, ...]
    question: tuple[str, ...] = ()
    """A command that also knows of a keychain."""


_SIGNS = {
    "claude": _Signs(
        "claude auth login",
        r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX))",
        claude.user_folder,
        (".credentials.json",),
        ("claude", "auth", "status"),
    ),
    "codex": _Signs(
        "codex login",
        r"(OPENAI|CODEX)_API_KEY",
        codex.user_folder,
        ("auth.json",),
        ("codex", "login", "status"),
    ),
    "pi": _Signs("pi", _ANY_PROVIDERS_KEY, pi.user_folder, ("auth.json",)),
    "opencode": _Signs(
        "opencode auth login",
        f"{_ANY_PROVIDERS_KEY}|OPENCODE_AUTH_CONTENT",
        partial(opencode.folder, kind="data"),
        ("auth.json",),
    ),
    "gemini": _Signs(
        "gemini",
        r"(GEMINI|GOOGLE)_API_KEY|GOOGLE_GENAI_USE_VERTEXAI|GEMINI_CLI_USE_COMPUTE_ADC",
        gemini.user_folder,
        # A key that was typed into its dialog is in the second, on a machine with no keyring.
        ("oauth_creds.json", "gemini-credentials.json", ".env"),
    ),
}


async def missing(agent: str, environment: Mapping[str, str], brought: Set[str]) -> str | None:
    """The command to log in with, if that seems due. `brought` are variables that runs will get."""
    if not (signs := _SIGNS.get(agent)):
        return None
    names = brought | {name for name, value in environment.items() if value}
    if any(re.fullmatch(signs.variables, name) for name in names):
        return None
    for name in signs.files:
        with suppress(OSError):
            # Pi makes its file, with an empty object, before any login.
            if (signs.folder(environment) / name).stat().st_size > len("{}\n"):
                return None
    with suppress(HeelerError, OSError):
        if signs.question:
            done = await commands.run(
                signs.question, cwd="/", environment=environment, timeout=_SECONDS, tail=4000
            )
            if not done.code and re.search(rb'"loggedIn": *true|Logged in|configured', done.out):
                return None
    return signs.how
