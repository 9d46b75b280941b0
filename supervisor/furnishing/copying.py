"""Copies files that git ignores, such as `.env`, from the user's working tree to a worktree."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...recovery.errors import HeelerError


def copy(patterns: Iterable[str], source: Path, target: Path) -> set[str]:
    """Returns the names of the files. What the worktree has already is left as it is."""
    source, target = source.resolve(), target.resolve()
    names = set()
    for pattern in patterns:
        for match in _matches(pattern, source):
            # What is named is followed, so that a `.env` that is a link arrives with its content.
            for name, file in _files(_within(source, match), match):
                _place(file, name, source, target)
                names.add(str(name))
    return names


def _matches(pattern: str, source: Path) -> Iterator[Path]:
    """Unlike Path.glob, this takes any pattern, and a name with brackets may stand for itself."""
    found = glob.glob(pattern, root_dir=source, recursive=True, include_hidden=True)  # noqa: PTH207
    paths = map(Path, [pattern] if os.path.lexists(source / pattern) else sorted(found))
    return (path for path in paths if ".git" not in path.parts)


def _files(real: Path, name: Path) -> Iterator[tuple[Path, Path]]:
    if real.is_symlink() or real.is_file():
        yield name, real
    elif real.is_dir():
        for inner in sorted(real.iterdir()):
            if inner.name != ".git":
                yield from _files(inner, name / inner.name)


def _place(file: Path, name: Path, source: Path, target: Path) -> None:
    if os.path.lexists(target / name):
        return
    (folder := _within(target, name.parent)).mkdir(parents=True, exist_ok=True)
    if file.is_symlink():
        twin = target / _within(source, file.relative_to(source)).relative_to(source)
        (folder / name.name).symlink_to(os.path.relpath(twin, folder))
        return
    # Under another name first, so that a crash leaves no half of it to be taken for the whole.
    draft = folder / ".heeler-copy"
    draft.unlink(missing_ok=True)
    Path(shutil.copy2(file, draft)).rename(folder / name.name)


def _within(root: Path, name: Path) -> Path:
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(root) or real.is_relative_to(root / ".git"):
        raise HeelerError(
            "set_up",
            f"`copy` does not follow {root / name}, which leads out of the working tree.",
            "Link or copy it with a `setup` command instead.",
        )
    return real
