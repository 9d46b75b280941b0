"""What goes to a host besides commits: some variables, who commits, and the worktree's set-up."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import asdict, replace

from ...recovery.errors import Refused
from ..api import guests
from ..engine import Engine
from ..environments import Environment
from ..model.workspaces import Workspace
from ..sandbox import policy
from ..system.git import repository
from ..system.git.command import Git
from . import copies, repo_config, setup

_MOST_COPIED = 32 * 2**20
_LOGIN = r"(?i)^(https?://)[^/]*@"


def variables(
    engine: Engine, host: str, callers: Mapping[str, str], profiles: Mapping[str, str]
) -> Environment:
    """The caller's that the host is allowed, and a profile's own unless they hold a login."""
    named = config.env if (config := engine.settings.hosts.get(host)) else ()
    harmless = (name for name in profiles if not policy.matches(name, policy.LOGIN_VARIABLES))
    allowed = {*harmless}
    return {
        name: value
        for name, value in {**callers, **profiles}.items()
        if name in allowed or any(fnmatchcase(name, each) for each in named)
    }


def wanted(engine: Engine, repo: str, workspace: Workspace) -> repo_config.Worktree:
    """Raises `Untrusted` as it would for a worktree on this machine."""
    found = workspace.branch and repo_config.trusted(
        engine.home, repo, *_checkouts(repo, workspace)
    )
    return found or repo_config.Worktree()


def withheld(engine: Engine, repo: str, workspace: Workspace) -> str | None:
    """A sentence for the operator, if the host goes without files that `copy` names."""
    gets_them = not workspace.host or _may_copy(engine, workspace)
    if gets_them or not wanted(engine, repo, workspace).copy:
        return None
    return (
        f"The `copy` files of {repo_config.NAME} stay here. To send them, set `copy = true` in "
        f"[hosts.{workspace.host}]."
    )


async def gather(engine: Engine, git: Git, workspace: Workspace) -> guests.Provisions:
    repo = str(git.folder)
    own, source = wanted(engine, repo, workspace), setup.main_checkout(repo, workspace)
    names, files = [], {}
    if own.copy and _may_copy(engine, workspace) and not workspace.foreign:
        names = await asyncio.to_thread(copies.matches, own.copy, source)
        files = await asyncio.to_thread(_read, names, source)
    keys = asdict(own) | {"copy": [*map(str, names)]}
    lines = ["[worktree]", *(repo_config.line(key, its) for key, its in keys.items())]
    config = lines if any(keys.values()) else []
    if workspace.sandboxed:
        theirs = asdict(repo_config.grants(engine.home, repo, *_checkouts(repo, workspace)))
        grants = {
            key: (*getattr(engine.settings.sandbox, key), *its) for key, its in theirs.items()
        }
        config += ["[sandbox]", *(repo_config.line(key, its) for key, its in grants.items())]
    given = guests.Provisions(config="\n".join(config), files=files)
    if not workspace.branch:
        return given
    identity, excludes = await _of_git(git := git.at(workspace.checkout or repo))
    return replace(given, identity=identity, excludes=excludes, submodules=await _submodules(git))


def _checkouts(repo: str, workspace: Workspace) -> list[str]:
    return [*filter(None, [workspace.checkout]), str(setup.main_checkout(repo, workspace))]


def _may_copy(engine: Engine, workspace: Workspace) -> bool:
    return bool((config := engine.settings.hosts.get(workspace.host or "")) and config.copy)


def _read(names: list[Path], source: Path) -> dict[str, guests.File]:
    files, room = {}, _MOST_COPIED
    for name, real in copies.plain_files(names, source):
        if (room := room - (found := real.stat()).st_size) < 0:
            raise Refused(
                "limit",
                f"The `copy` files are over the limit of {_MOST_COPIED // 2**20} MB for a host.",
                "Have a `setup` command fetch the large ones there.",
            )
        files[str(name)] = guests.File(data=real.read_bytes(), mode=found.st_mode & 0o777)
    return files


async def _of_git(git: Git) -> tuple[dict[str, str], bytes]:
    """Who commits, and what the operator's git ignores without a `.gitignore` that says so."""
    found = await repository.settings(git, r"^(user\.(name|email)|core\.excludesfile)$")
    identity = {key: found[f"user.{key}"] for key in ("name", "email") if f"user.{key}" in found}
    if len(identity) < 2:
        said = (await git.attempt("var", "GIT_COMMITTER_IDENT")).out.decode(errors="replace")
        if parts := re.match(r"(?P<name>.*) <(?P<email>.*)>", said):
            identity = parts.groupdict() | identity
    shared = repository.shared_folder_at(git.folder)
    files = [shared / "info/exclude"] if shared else []
    own = "core.excludesfile" in found
    files.insert(0, await repository.excludes_file(git) if own else repository.usual_excludes(git))
    excludes = []
    for file in files:
        with suppress(OSError):
            excludes.append(file.read_bytes())
    return identity, b"\n".join(excludes)


async def _submodules(git: Git) -> dict[str, str]:
    """The addresses that are relative to the repository's remote, which a host's copy lacks."""
    if not (file := git.folder / ".gitmodules").is_file():
        return {}
    urls = r"^submodule\..*\.url$"
    written = await repository.settings(git, urls, file)
    whole = await repository.settings(git, urls)
    return {
        key.removeprefix("submodule.").removesuffix(".url"): re.sub(_LOGIN, r"\1", whole[key])
        for key, url in written.items()
        if url.startswith(("./", "../")) and key in whole
    }
