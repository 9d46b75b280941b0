"""Keeps a working tree's real git folder and its sandbox's private one in step.

Four things are mirrored: the branch, HEAD, the index and a merge that is under way. Whichever side
has changed them is copied to the other. If both have committed, the outside wins, and the
sandbox's commits get a branch of their own.
"""

import asyncio
import hashlib
import os
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace as with_fields
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct, json
from msgspec.structs import replace

from ...recovery.files import make_folder, write_whole
from ..system.git import repository
from ..system.git.command import Git, GitError
from .keeper_input import Mount
from .private_git import MERGE_FILES, UNFINISHED, Move, PrivateGit, Stamp, commit_ids, stamp

Confined = Callable[[str, dict[str, str], Sequence[Mount], bytes, IO[bytes]], Awaitable[None]]
"""Runs a script in a sandbox that can write nothing: with variables, mounts, input and output."""

# It prints the index, a NUL, and a pack of the new objects. Its configuration is the real one's.
_READ = """
git() { command git -c core.fsmonitor=false "$@"; }
git ls-files --stage -z && printf '\\0' &&
git rev-list --objects --ignore-missing --missing=allow-any --single-worktree --indexed-objects \
    --stdin --not --branches --remotes |
git pack-objects --quiet --local --missing=allow-any --stdout
"""
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "merge", "pull", "am")
_MOST_MOVES, _EMPTY_PACK = 200, 44


class _View(Struct, frozen=True):
    tip: str | None = None
    detached: str | None = None
    """HEAD, if that is not on the branch."""
    merge: dict[str, str] = {}
    index: str = ""
    """A digest of its entries."""

    @property
    def commits(self) -> tuple[str | None, str | None]:
        return self.tip, self.detached


class _State(Struct, frozen=True, kw_only=True):
    branch: str | None = None
    floor: str | None = None
    """The branch is the user's, and must keep this commit."""
    agreed: _View | None = None
    inside: Stamp = []
    outside: Stamp = []
    logged: tuple[int, int] = (0, 0)
    """How many moves of the branch and of HEAD have been brought out."""
    bringing: tuple[str, ...] = ()
    """Where the branch may be, if the last supervisor was killed while it moved it."""
    unfinished: str | None = None


class _Seen(NamedTuple):
    view: _View
    entries: set[bytes]
    moves: list[Move]
    strays: list[Move]
    """Commits that were made off the branch."""
    logged: tuple[int, int]


class Mirror:
    def __init__(self, folder: Path, own: Path, git: Git, confined: Confined) -> None:
        self.private = PrivateGit(folder, own)
        self._file = folder / "mirror.json"
        # Its own empty folder stands in for the working tree, of which nothing is needed.
        empty = make_folder(folder / "empty")
        git = git.at(empty).with_variables(GIT_DIR=str(own), GIT_WORK_TREE=str(empty))
        self._git = git.with_settings("core.hooksPath=/dev/null", "core.fsmonitor=false")
        self._confined = confined
        saved = self._file.exists() and json.decode(self._file.read_bytes(), type=_State)
        self.state = saved or _State()
        self._refs: Stamp = []

    @property
    def _ref(self) -> str | None:
        return self.state.branch and f"refs/heads/{self.state.branch}"

    def _save(self, **changes: object) -> None:
        state = replace(self.state, **changes)
        write_whole(self._file, json.encode(state))
        self.state = state

    def stamps(self) -> tuple[Stamp, Stamp]:
        """Of the inside and the outside. Each begins with HEAD and the branch."""
        private, names = self.private, ("HEAD", self._ref or "HEAD", "index", "MERGE_HEAD")
        real = (private.own / "HEAD", private.shared / names[1], private.shared / "packed-refs")
        tables = (each / "reftable/tables.list" for each in (private.own, private.shared))
        return (
            stamp(private.files.path / name for name in (*names, *UNFINISHED)),
            stamp((*real, *tables, *(private.own / name for name in names[2:]))),
        )

    def is_behind(self, *, only_commits: bool = False) -> bool:
        inside, outside = self.stamps()
        seen = slice(2 if only_commits else None)
        changed = inside[seen] != self.state.inside[seen] or outside != self.state.outside
        return bool(self.state.agreed) and changed

    async def begin(self, branch: str | None, *, users: bool) -> None:
        """Before a command starts. `users` says that the branch is no work of Heeler's."""
        fresh = branch != self.state.branch or not self.private.files.read("HEAD")
        if fresh:
            self.state = replace(self.state, branch=branch, logged=(0, self.state.logged[1]))
        ours = (await self._outside())[0] if fresh or not self.state.agreed else self.state.agreed
        self._lay_out(ours)
        if users:
            self._save(floor=ours.tip)
        if ours is not self.state.agreed:
            self._send_in(ours, self.stamps()[1])
        await self.share_refs()

    async def start_over(self) -> None:
        """From the real git folder, giving up what could not be brought out."""
        ours, outside = (await self._outside())[0], self.stamps()[1]
        self._lay_out(ours)
        self._refs = []
        self._send_in(ours, outside)

    def _lay_out(self, ours: _View) -> None:
        self.private.lay_out(sha256=len(ours.tip or ours.detached or "") == 64)

    async def share_refs(self) -> None:
        """Give it the repository's other branches as they are now."""
        shared = self.private.shared
        folders = (Path(top) for top, _, _ in os.walk(shared / "refs"))
        now = stamp((*folders, shared / "packed-refs", shared / "reftable/tables.list"))
        if now != self._refs:
            listing = await self._git.raw("for-each-ref", "--format=%(objectname) %(refname)")
            self.private.set_refs(listing, self._ref)
            self._refs = now

    async def catch_up(self) -> None:
        """Safe to repeat. The stamps are taken first, so that a later change is not missed."""
        if not self.private.files.has("objects"):
            await self.start_over()  # A command has deleted all that there was to bring out.
            return
        state, (inside, outside) = self.state, self.stamps()
        base = state.agreed or _View()
        ours, entries = await self._outside()
        seen = await self._inside(base) if inside != state.inside else None
        theirs = seen.view if seen else base
        committed = theirs.commits not in (base.commits, ours.commits)
        resumed = ours.tip in state.bringing or (state.bringing and not self._ref)
        free = resumed or ours == base or (committed and ours.commits == base.commits)
        if seen and free and await self._keeps_floor(theirs.tip):
            await self._bring_out(seen, ours, entries)
            unfinished = self.private.unfinished()
            self._save(
                agreed=theirs,
                inside=inside,
                outside=outside,
                logged=seen.logged,
                bringing=(),
                unfinished=unfinished,
            )
            return
        for commit in {*theirs.commits} - {*base.commits, *ours.commits, None}:
            if commit and not await repository.contains(self._git, ours.tip or "HEAD", commit):
                await self.rescue(commit)
        if seen:
            self._save(logged=seen.logged)
        if theirs == ours:
            self._save(agreed=ours, inside=inside, outside=outside)
        elif self.stamps()[0] == inside:
            self._send_in(ours, outside)

    async def rescue(self, commit: str, what: str = "sandbox") -> None:
        name = f"heeler/rescued-{what}-{commit[:10]}"
        await self._git.raw("update-ref", "-m", "heeler: kept", f"refs/heads/{name}", commit)

    async def keep_stash(self) -> None:
        """Before the private folder goes."""
        if stashes := [move.commit for move in self.private.moves("refs/stash", 0)[0]]:
            await self._fetch(stashes)
            for commit in stashes:
                await self.rescue(commit, "stash")

    def _send_in(self, ours: _View, outside: Stamp) -> None:
        self.private.set_state(self._ref, ours.tip, ours.detached, ours.merge)
        inside = self.stamps()[0]
        self._save(agreed=ours, inside=inside, outside=outside, bringing=(), unfinished=None)

    async def _keeps_floor(self, tip: str | None) -> bool:
        floor = self.state.floor
        return not (floor and tip) or await repository.contains(self._git, tip, floor)

    async def _outside(self) -> tuple[_View, set[bytes]]:
        git, own = self._git, self.private.own
        listing, branch = await asyncio.gather(
            git.raw("ls-files", "--stage", "-z"), repository.current_branch(git)
        )
        tip = await repository.resolve(git, self._ref) if self._ref else None
        detached = None if branch and branch == self.state.branch else await repository.resolve(git)
        files = (own / name for name in MERGE_FILES if (own / "MERGE_HEAD").exists())
        merge = {f.name: f.read_text("utf-8", "replace") if f.exists() else "" for f in files}
        return _View(tip, detached, merge, _digest(listing)), {*listing.split(b"\0")}

    async def _inside(self, base: _View) -> _Seen:
        private, ref = self.private, self._ref
        self._lay_out(base)
        tip = (ref and private.commit_of(ref)) or base.tip
        detached, merge = private.head_apart_from(ref), private.merge()
        moves, of_branch = private.moves(ref, self.state.logged[0]) if ref else ([], 0)
        strays, of_head = private.moves("HEAD", self.state.logged[1])
        on_branch = {move.commit for move in moves}
        strays = [m for m in strays if m.message.startswith(_MAKES_A_COMMIT)]
        strays = [m for m in strays if m.commit not in on_branch][-_MOST_MOVES:]
        moves = moves[-_MOST_MOVES:]
        wanted = [tip, detached, *commit_ids(merge.get("MERGE_HEAD", ""))]
        listing = await self._fetch([*filter(None, wanted), *(m.commit for m in moves + strays)])
        view = _View(tip, detached, merge, _digest(listing))
        return _Seen(view, {*listing.split(b"\0")}, moves, strays, (of_branch, of_head))

    async def _fetch(self, commits: Sequence[str]) -> bytes:
        """Copy the objects of these and of the index, checking each. Returns the index."""
        private, folder = self.private, self.private.files.path
        variables = {"GIT_DIR": str(private.own), "GIT_WORK_TREE": "."}
        variables |= {"GIT_INDEX_FILE": f"{folder}/index"}
        variables |= {"GIT_OBJECT_DIRECTORY": f"{folder}/objects"}
        mounts = [*private.real_mounts(), Mount("read", str(folder), str(folder))]
        feed = "".join(f"{commit}\n" for commit in commits).encode()
        with tempfile.TemporaryFile(dir=self._file.parent) as output:
            await self._confined(_READ, variables, mounts, feed, output)
            size, listing = output.tell(), await asyncio.to_thread(_listing, output)
            os.lseek(output.fileno(), len(listing) + 1, os.SEEK_SET)
            if size - len(listing) - 1 > _EMPTY_PACK:
                await asyncio.to_thread(private.bring_large_files)
                await with_fields(self._git, feed=output).raw("unpack-objects", "-q", "--strict")
        return listing

    async def _bring_out(self, seen: _Seen, ours: _View, entries: set[bytes]) -> None:
        git, theirs, ref = self._git, seen.view, self._ref
        if theirs == ours and not (seen.moves or seen.strays):
            return
        stops = (ours.tip, theirs.tip, *(move.commit for move in seen.moves))
        self._save(bringing=tuple(each or "" for each in stops))
        # The branch's reflog tells its own commits from those that it took in.
        tip = ours.tip or ""
        for commit, message in seen.moves if ref else ():
            moved = await git.succeeds("update-ref", "-m", message, ref or "", commit, tip)
            tip = commit if moved else tip
        if ref and theirs.tip and theirs.tip != tip:
            await git.raw("update-ref", "-m", "heeler: from the sandbox", ref, theirs.tip, tip)
        for commit, message in seen.strays:
            await git.attempt("update-ref", "--no-deref", "-m", message, "HEAD", commit)
        if seen.strays or theirs.detached != ours.detached:
            if theirs.detached:
                await git.raw("update-ref", "--no-deref", "HEAD", theirs.detached)
            elif ref:
                await git.raw("symbolic-ref", "HEAD", ref)
        if theirs.index != ours.index:
            await self._stage(entries - seen.entries, seen.entries - entries, seen.entries)
        for name in MERGE_FILES if theirs.merge != ours.merge else ():
            if theirs.merge:
                write_whole(self.private.own / name, theirs.merge[name].encode(), 0o644)
            else:
                (self.private.own / name).unlink(missing_ok=True)

    async def _stage(self, gone: set[bytes], new: set[bytes], all_of_it: set[bytes]) -> None:
        """Entry by entry, since git checks their paths only as they are added."""
        git, paths = self._git, {entry.partition(b"\t")[2] for entry in gone}
        blobs = {entry.split()[1].decode() for entry in new if not entry.startswith(b"160000")}
        if blobs and "missing" in await git.fed(blobs).words("cat-file", "--batch-check"):
            raise GitError("git", "its index names objects that are missing")
        # Taking a path out takes all the stages of a conflict.
        new = new | {entry for entry in all_of_it if entry.partition(b"\t")[2] in paths}
        removals = (b"0" + entry[entry.index(b" ") :] for entry in gone)
        feed = b"".join(entry + b"\0" for entry in (*removals, *sorted(new)))
        await with_fields(git, feed=feed).raw("update-index", "--replace", "-z", "--index-info")


def _digest(listing: bytes) -> str:
    return hashlib.sha256(listing).hexdigest()


def _listing(output: IO[bytes]) -> bytes:
    output.seek(0)
    data = bytearray(b"\0")
    while (end := data.find(b"\0\0")) < 0:
        if not (more := output.read(2**20)):
            raise GitError("git", "its index could not be read")
        data += more
    return bytes(data[1 : end + 1])
