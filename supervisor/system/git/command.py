"""Runs git in one folder: with argument lists and a time-out, and never with a prompt."""

import os
import tempfile
from collections.abc import AsyncIterator, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Protocol, Self

from ....recovery import space
from ....recovery.errors import BadInput, HeelerError
from ... import peers
from ...text import plain, tail
from .. import commands

# Long, because checking out a large repository through its hooks and filters takes minutes.
_TIMEOUT = 600.0
_AT_ONCE = 500
_IN_MEMORY = 4 * 2**20
_LONGEST_CAUSE = 8000
# These ask no person and no server, so one that is idle waits for a filter or a hook that hangs.
_NEVER_IDLE = {
    *("add", "cat-file", "check-attr", "check-ignore", "check-ref-format", "config", "diff"),
    *("diff-files", "diff-index", "diff-tree", "for-each-ref", "log", "ls-files", "ls-tree"),
    *("merge-base", "rev-list", "rev-parse", "show", "show-ref", "status", "symbolic-ref"),
    *("update-index", "var", "version", "write-tree"),
}

# These change what a path or a patch means, and no option undoes them.
_MISLEADING = {"GIT_DIFF_OPTS"} | {
    f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")
}

PROGRAM = ("git", "--no-optional-locks")
"""How each of Heeler's own git commands begins, unlike the daemons that git leaves behind."""


def in_batches(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Few enough at a time for an argument list."""
    return (words[at : at + _AT_ONCE] for at in range(0, len(words), _AT_ONCE))


def _verb(arguments: Sequence[str]) -> str:
    return next((word for word in arguments if word[:1] != "-" and "=" not in word), "")


class GitError(HeelerError):
    pass


class Guard(Protocol):
    """Stands between git and the folders that hold a sandbox's work."""

    def holds(self, folder: Path) -> bool: ...
    def without_theirs(self, environment: Mapping[str, str]) -> dict[str, str]: ...
    async def settle(self, folder: Path) -> bool: ...
    async def unsaved(self, folder: Path) -> str | None: ...
    async def attempt(
        self, git: "Git", arguments: Sequence[str], into: IO[bytes] | None
    ) -> commands.Completed: ...


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(repr=False)
    timeout: float = _TIMEOUT
    settings: tuple[str, ...] = ()
    known: Container[str] = field(default=(), repr=False)
    """The repositories that the user has started work in, which are safe even if they are bare."""
    feed: bytes | IO[bytes] | None = field(default=None, repr=False)
    guard: Guard | None = field(default=None, repr=False)
    wary: bool = False
    """It checks a sandbox's commits out, so its guard treats any folder as holding such work."""

    @property
    def vetted(self) -> Mapping[str, str]:
        """Its environment for another program, which must not be found among a sandbox's files."""
        return self.guard.without_theirs(self.environment) if self.guard else self.environment

    def at(self, folder: Path | str) -> Self:
        return replace(self, folder=Path(folder))

    def with_variables(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def with_settings(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def fed(self, lines: Iterable[str]) -> Self:
        """For a command that is given `--stdin`."""
        return replace(self, feed=os.fsencode("".join(f"{line}\n" for line in lines)))

    async def attempt(self, *arguments: str, into: IO[bytes] | None = None) -> commands.Completed:
        if self.guard:
            return await self.guard.attempt(replace(self, guard=None), arguments, into)
        safe = ["safe.bareRepository=all"] if str(self.folder) in self.known else []
        settings = (word for setting in (*safe, *self.settings) for word in ("-c", setting))
        variables = {k: v for k, v in self.environment.items() if k not in _MISLEADING}
        try:
            return await commands.run(
                [*PROGRAM, *settings, "-C", str(self.folder), *arguments],
                cwd="/",
                environment={**variables, "GIT_TERMINAL_PROMPT": "0"},
                timeout=self.timeout,
                feed=self.feed,
                into=into,
                name=f"git {_verb(arguments)}",
                idle=peers.SILENT_SECONDS if _verb(arguments) in _NEVER_IDLE else None,
                holds_locks=True,
            )
        except ValueError:
            raise BadInput("not_text", "A name or path for git has a NUL character.") from None
        except FileNotFoundError:
            raise HeelerError("no_git", "git is not on PATH.", "Install git 2.38+.") from None

    async def settle(self) -> None:
        """Before a file in the git folder is read, which a sandbox's may be ahead of."""
        if self.guard:
            await self.guard.settle(self.folder)

    async def succeeds(self, *arguments: str) -> bool:
        return (await self.attempt(*arguments)).code == 0

    async def raw(self, *arguments: str) -> bytes:
        done = await self.attempt(*arguments)
        if done.code:
            raise self.failure(arguments, done)
        return done.out

    @asynccontextmanager
    async def output(self, *arguments: str) -> AsyncIterator[IO[bytes]]:
        """For output of any size. Only a large one goes to the disk."""
        with tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=space.for_scratch()) as file:
            if (done := await self.attempt(*arguments, into=file)).code:
                raise self.failure(arguments, done)
            file.seek(0)
            yield file

    def failure(self, arguments: Sequence[str], done: commands.Completed) -> GitError:
        said = tail(plain((done.err + done.out).decode(errors="replace")).strip(), _LONGEST_CAUSE)
        cause = f"no end within {self.timeout:.0f} s" if done.timed_out else said
        return GitError("git", f"git {_verb(arguments)} failed: {cause or f'exit {done.code}'}")

    async def text(self, *arguments: str) -> str:
        return (await self.raw(*arguments)).decode(errors="replace").removesuffix("\n")

    async def words(self, *arguments: str) -> list[str]:
        return (await self.text(*arguments)).split()

    async def entries(self, *arguments: str) -> list[str]:
        """The output of a command that was given -z."""
        return [os.fsdecode(entry) for entry in (await self.raw(*arguments)).split(b"\0") if entry]
