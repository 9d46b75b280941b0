"""A branch's remotes: which one it tracks, where git pushes it, and whose repository that is."""

import re
from typing import NamedTuple

from . import repository
from .command import Git

FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")

_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w[\w+]*)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^/:]*@)?(?P<scp>[^/:]+):)"
    r"/?(?P<owner>[^/].*)/(?P<name>[^/]+?)(?:\.git)?/?"
)


class Upstream(NamedTuple):
    remote: str
    branch: str
    """As the remote names it."""
    tip: str | None
    """As last fetched."""

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"


class Address(NamedTuple):
    host: str
    owner: str
    name: str
    over_ssh: bool


async def upstream(git: Git, branch: str) -> Upstream | None:
    """The branch on a remote that a local one tracks."""
    own = await repository.settings(git, r"^branch\..*\.(remote|merge)$")
    remote, ref = own.get(f"branch.{branch}.remote", "."), own.get(f"branch.{branch}.merge")
    if remote == "." or not ref:
        return None
    tip = await repository.resolve(git, f"{branch}@{{upstream}}")
    return Upstream(remote, ref.removeprefix("refs/heads/"), tip)


async def for_pushing(git: Git, branch: str | None) -> str | None:
    """The remote that is set for pushing from this branch, instead of the one that it tracks."""
    given = await repository.settings(git, r"^(branch\..*\.pushremote|remote\.pushdefault)$")
    return given.get(f"branch.{branch}.pushremote") or given.get("remote.pushdefault")


async def url(git: Git, remote: str, *, push: bool = False) -> str:
    """With `insteadOf` applied. git takes a URL wherever it takes a remote's name."""
    done = await git.attempt("remote", "get-url", *["--push"] * push, "--", remote)
    return done.out.decode(errors="replace").strip() or remote


async def current_tip(git: Git, remote: str, ref: str) -> str | None:
    """Where the remote has this ref now. That commit is fetched, unless it is here already."""
    if not (listed := await git.words("ls-remote", "--", remote, ref)):
        return None
    if not await repository.resolve(git, listed[0]):
        await git.raw(*FETCH, "--", remote, ref)
    return listed[0]


async def address(git: Git, remote: str, *, push: bool = False) -> Address | None:
    """None for a remote that is a path. `insteadOf` may spell an address out, or hide it."""
    written = await repository.settings(git, r"^remote\..*\.(url|pushurl)$")
    keys = [f"remote.{remote}.{key}" for key in (("pushurl", "url") if push else ("url",))]
    urls = [await url(git, remote, push=push), *(written[key] for key in keys if key in written)]
    return next(filter(None, map(_parsed, urls)), None)


def _parsed(url: str) -> Address | None:
    if not (found := _ADDRESS.fullmatch(url)) or url.startswith("file:"):
        return None
    over_ssh = "ssh" in (found["scheme"] or "ssh")
    return Address(found["host"] or found["scp"], found["owner"], found["name"], over_ssh)


async def organisation(git: Git) -> str | None:
    """The owner in the address of `origin`, or else of the first remote."""
    urls = await repository.settings(git, r"^remote\..*\.url$")
    found = _parsed(urls.get("remote.origin.url") or next(iter(urls.values()), ""))
    return found and found.owner
