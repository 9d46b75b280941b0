"""Runs `gh`: with argument lists and a time-out, never with a prompt, and with its cause named."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from ...recovery.errors import HeelerError
from . import commands

SECONDS = 120
TOO_FAST = "too_fast"

_T = TypeVar("_T")
_LOGGED_OUT = 4
_LONGEST_CAUSE = 500
# With these, gh would colour its JSON or print each request among its errors.
_MISLEADING = {"GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"}
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


class GhError(HeelerError):
    pass


class LoggedOut(GhError):
    pass


class RateLimited(GhError):
    pass


class Denied(GhError):
    """GitHub has answered, and would say the same again: there is no such thing, or no right."""


@dataclass(frozen=True)
class Gh:
    folder: Path
    environment: Mapping[str, str] = field(repr=False)

    async def attempt(self, *arguments: str, tail: int | None = None) -> commands.Completed:
        variables = {k: v for k, v in self.environment.items() if k not in _MISLEADING}
        try:
            return await commands.run(
                ["gh", *(word.replace("\0", "") for word in arguments)],
                cwd=self.folder if self.folder.is_dir() else "/",
                environment=variables | _QUIET,
                timeout=SECONDS,
                tail=tail,
            )
        except FileNotFoundError:
            raise GhError("no_gh", "gh is not on PATH.", "Install it.") from None

    async def raw(self, *arguments: str) -> bytes:
        done = await self.attempt(*arguments)
        if done.code:
            raise failure(done)
        return done.out

    async def json(self, shape: type[_T], *arguments: str) -> _T:
        try:
            return msgspec.json.decode(await self.raw(*arguments), type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise GhError("gh", f"The answer of gh cannot be read: {error}.") from None


def failure(done: commands.Completed) -> GhError:
    said = " ".join((done.err or done.out).decode(errors="replace").split())[-_LONGEST_CAUSE:]
    if done.timed_out:
        return GhError("offline", f"GitHub did not answer within {SECONDS} s.")
    if re.search(r"secondary rate|abuse detection", said, re.IGNORECASE):
        return RateLimited(TOO_FAST, "GitHub's secondary rate limit is reached.")
    if re.search(r"rate.limit|HTTP 429", said, re.IGNORECASE):
        return RateLimited("rate_limit", "GitHub's rate limit is used up.")
    if done.code == _LOGGED_OUT or re.search("HTTP 401|Bad credentials|gh auth login", said):
        return LoggedOut("logged_out", "gh is logged out.", "Log in with `gh auth login`.")
    if re.search(r"HTTP (403|404|410|422)|Could not resolve to", said):
        return Denied("gh", f"GitHub refuses: {said}")
    if re.search(r"error connecting|dial (tcp|unix)|connection re|timeout|EOF", said):
        return GhError("offline", f"GitHub cannot be reached: {said}")
    return GhError("gh", f"gh failed: {said or f'exit {done.code}'}")
