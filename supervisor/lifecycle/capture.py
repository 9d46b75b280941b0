"""What the shared worktree holds beyond the baseline, read without touching its index."""

from contextlib import suppress
from pathlib import Path
from typing import IO

from ...recovery import trash
from ...recovery.errors import Refused
from ...recovery.files import lies_in
from ..model.lifecycle import Lifecycle, Revision
from ..system.git import repository, status
from ..system.git.command import Git, in_batches
from ..text import file_name
from . import digests

_NO_BLOB = "000000"
_COMPARE = ("diff-index", "--cached", "--no-renames", "--no-abbrev", "--ignore-submodules=none")


async def take(git: Git, cycle: Lifecycle, patch: IO[bytes] | None = None) -> dict[str, str]:
    """Each changed path with its mode and blob, untracked ones included.

    The binary patch, which can be very large, is written to `patch`.
    """
    if await repository.resolve(git) != cycle.baseline:
        raise Refused(
            "committed",
            "HEAD has left the baseline, and a lifecycle commits nothing.",
            f"Keep the changes without their commits: git reset --soft {cycle.baseline[:12]}",
        )
    async with status.spare_index(git) as git:
        await git.raw("add", "--all", "--", ":/")
        entries = await git.entries(*_COMPARE, "--raw", "-z", cycle.baseline, "--")
        files, incidental = {}, []
        for record, path in zip(entries[::2], entries[1::2], strict=True):
            old_mode, mode, _, blob, _ = record.lstrip(":").split()
            if old_mode == _NO_BLOB and _is_incidental(cycle.revision, git.folder, path):
                incidental.append(path)
            else:
                files[file_name(path)] = f"{mode} {blob}"
        for some in in_batches(incidental):
            await git.raw("update-index", "--force-remove", "--", *some)
        whole = (*_COMPARE, "--binary", "--full-index", cycle.baseline, "--")
        if patch and (done := await git.attempt(*whole, into=patch)).code:
            raise git.failure(whole, done)
        return files


def _is_incidental(revision: Revision, folder: Path, path: str) -> bool:
    return trash.is_cache(path) or _is_paperwork(revision, folder, folder / path)


def _is_paperwork(revision: Revision, folder: Path, file: Path) -> bool:
    with suppress(OSError):
        digest = revision.paperwork.get(str(file))
        if digest and lies_in(folder, file.relative_to(folder)) and file.is_file():
            return digest == digests.of_bytes(file.read_bytes())
    return False


async def clear_paperwork(git: Git, revision: Revision) -> None:
    """Remove the untracked files that were handed in. Their content is in the artifacts."""
    for file in map(Path, revision.paperwork):
        ours = file.is_relative_to(git.folder) and _is_paperwork(revision, git.folder, file)
        if ours and not await git.text("--literal-pathspecs", "ls-files", "--", str(file)):
            file.unlink(missing_ok=True)


def drift(revision: Revision, files: dict[str, str]) -> list[str]:
    """The paths that are not as they were captured, but for what the tests have left."""
    assert revision.capture
    captured = revision.capture.files
    excused = set(revision.leftovers) - captured.keys()
    changed = {path for path in {*files, *captured} if files.get(path) != captured.get(path)}
    return sorted(changed - excused)
