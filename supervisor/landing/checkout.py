"""Changes the files of the user's checkout from one commit to another, or puts them back."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from ...recovery import space
from ..system.git import repository, status, trees, worktrees
from ..system.git.command import Git, GitError, in_batches
from ..text import listed

_SUBMODULE, _ABSENT = "160000", "000000"
_BLOCK, _SPARE_BYTES, _SPARE_FILES = 2**12, 2**16, 4
_UPDATE = ("read-tree", "-m", "-u", "--no-recurse-submodules")

# `git merge` moves whichever branch is checked out by the time that it runs, so these steps name
# the base instead. As an alias they are one command, which goes on if the supervisor is killed.
_FAST_FORWARD = """alias.heeler-land=!f() {
    git update-index -q --refresh
    test "$(git symbolic-ref -q HEAD)" = "$1" || exit
    git read-tree -m -u --no-recurse-submodules "$2" "$3" || exit
    git update-ref -m 'heeler: land' "$1" "$3" "$2" || exit
    git update-ref ORIG_HEAD "$2"
    git hook run --ignore-missing post-merge -- 0
    true
}; f"""


class _Change(NamedTuple):
    was: str
    mode: str
    blob: str


@dataclass
class Update:
    git: Git
    old: str
    new: str
    changes: dict[str, _Change]
    begun: bool = False
    """git may have written files."""

    @classmethod
    async def of(cls, git: Git, old: str, new: str) -> Self:
        listing = await git.entries("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
        records = (record.lstrip(":").split() for record in listing[::2])
        changes = (_Change(was, mode, blob) for was, mode, _, blob, _ in records)
        return cls(git, old, new, dict(zip(listing[1::2], changes, strict=True)))

    async def fast_forward(self, branch: str) -> None:
        """The files, and then the branch."""
        git = self.git
        if files := await self._in_the_way():
            raise GitError(
                "git", f"untracked or ignored files would be overwritten: {listed(files)}."
            )
        await self._check_submodules()
        await self._check_room()
        async with status.ready_to_merge(git, self.new):
            self.begun = True
            done = await git.with_settings(_FAST_FORWARD).attempt(
                "heeler-land", f"refs/heads/{branch}", self.old, self.new
            )
        if done.code:
            raise git.failure(["merge"], done)

    async def _in_the_way(self) -> list[str]:
        """read-tree spares an untracked file, but not an ignored one such as `.env`."""
        folder, there, found = self.git.folder, set[Path](), list[str]()
        for added in map(Path, self._added()):
            above = (folder / each for each in added.parents[:-1])
            there |= {each for each in above if each.is_symlink() or each.is_file()}
            there |= {folder / added} if os.path.lexists(folder / added) else set()
        for some in in_batches([str(each.relative_to(folder)) for each in sorted(there)]):
            others = ("--literal-pathspecs", "ls-files", "-z", "--others", "--")
            found += await self.git.entries(*others, *some)
        return found

    def _added(self) -> list[str]:
        changes = self.changes.items()
        return [path for path, each in changes if each.was == _ABSENT and each.mode != _SUBMODULE]

    async def _check_submodules(self) -> None:
        """git deletes a submodule's folder, with all that is in it, to put a file in its place."""
        for path, (was, mode, _) in self.changes.items():
            folder = self.git.folder / path
            if not (own := was == _SUBMODULE != mode and repository.git_folder_at(folder)):
                continue
            reason = await worktrees.unsaved(self.git.at(folder))
            if not reason and mode != _ABSENT and own.is_relative_to(folder):
                reason = "its history lies in it"
            if reason:
                raise GitError("git", f"the submodule {listed([path])} would go, and {reason}.")

    async def _check_room(self) -> None:
        """Whatever fills the disk could take the room that putting a file back needs."""
        git, added = self.git, {*self._added()}
        blobs = {p: c.blob for p, c in self.changes.items() if c.mode not in (_ABSENT, _SUBMODULE)}
        asked = git.fed(blobs.values()).words("cat-file", "--batch-check=%(objectsize)")
        sizes = dict(zip(blobs, map(int, await asked), strict=True))
        index = await repository.git_folder(git) / "index"

        def needed() -> int:
            # A sparse checkout leaves the others out.
            there = (path for path in self.changes if _is_there(git.folder / path))
            had = {path: (git.folder / path).lstat().st_size for path in there}
            written = sum(sizes.get(path, 0) for path in added | had.keys()) + _BLOCK * len(added)
            return max(0, written - sum(had.values())) + index.stat().st_size + _SPARE_BYTES

        size, room = await asyncio.to_thread(needed), space.room(git.folder)
        if not room.holds(size, len(added) + _SPARE_FILES):
            lacks = f"{size / 1e6:.1f} MB of free space" if room.free < size else "free inodes"
            raise GitError("git", f"the checkout's disk is too full. The landing needs {lacks}.")

    async def take_back(self) -> list[str]:
        """Returns the files that are still not as they were.

        The files change first, and stay so if the branch is then held, or another is checked out.
        """
        git = self.git
        if not self.begun:
            return []
        with suppress(GitError):
            now = await trees.draft(git, await trees.of(git, "HEAD"), [self.old])
            await git.attempt(*_UPDATE, (await trees.merge(git, now, self.new)).tree, "HEAD")
        if await repository.resolve(git) != self.old:
            return []
        if await self._differing():
            await self._restore_files()
        return await self._differing()

    async def _differing(self) -> list[str]:
        # `git diff` would write the index, and fail on a full disk.
        edited = self.changes.keys() & await status.edited(self.git)
        added = (path for path in self._added() if _is_there(self.git.folder / path))
        return sorted({*edited, *added})

    async def _restore_files(self) -> None:
        """For a git that stopped half way, as on a full disk. Its files go first, for room."""
        git = self.git
        for path in await self._differing():
            with suppress(OSError):
                if await self._is_from_landing(path):
                    (git.folder / path).unlink()
                    for above in Path(path).parents[:-1]:
                        (git.folder / above).rmdir()
        if not await git.succeeds("diff-index", "--cached", "--quiet", self.old, "--"):
            await git.attempt("read-tree", "-i", "-m", self.new, self.old)
        had = (path for path, each in self.changes.items() if each.was not in (_ABSENT, _SUBMODULE))
        for some in in_batches([path for path in had if not _is_there(git.folder / path)]):
            await git.attempt("checkout-index", "--quiet", "--", *some)
        await git.attempt("update-index", "-q", "--refresh")

    async def _is_from_landing(self, path: str) -> bool:
        """It holds the new content or a beginning of that, and so no edit of the user's."""
        file, (_, mode, blob) = self.git.folder / path, self.changes[path]
        if mode in (_ABSENT, _SUBMODULE) or not _is_there(file):
            return False
        held = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
        done = await self.git.attempt("cat-file", "--filters", f"--path={path}", blob)
        return done.out.startswith(held)


def _is_there(file: Path) -> bool:
    return file.is_symlink() or file.is_file()


async def follow(git: Git, old: str, new: str) -> None:
    """Bring the files after a branch that has moved under them."""
    await git.attempt(*_UPDATE, old, new)
