"""The git folder that a sandbox has in place of its working tree's real one.

It borrows the repository's objects, settings and hooks, and has a copy of its refs. Heeler reads
only commit ids and messages from it. No git outside a sandbox ever looks at it.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...recovery.files import make_folder
from ..system.git import repository
from .keeper_input import Mount
from .untrusted import UntrustedFolder

MERGE_FILES = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE")
UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}

_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_ALTERNATES = "objects/info/alternates"
_BORROWED = ("hooks", "info/exclude", "info/attributes", "git-crypt", "crypt")
_BORROWED_FROM_OWN = ("info/sparse-checkout", "heeler-programs")
# No key is in reach to sign with, and packing would only make more to bring out.
_SETTINGS = """
[core]
    bare = false
    logAllRefUpdates = true
    splitIndex = false
    fsmonitor = false
[commit]
    gpgSign = false
[tag]
    gpgSign = false
[gc]
    auto = 0
[maintenance]
    auto = false
[lfs]
    storage = lfs
"""

Stamp = list[tuple[int, int, int]]


class Move(NamedTuple):
    """An entry of a reflog."""

    commit: str
    message: str


def stamp(paths: Iterable[Path]) -> Stamp:
    """Differs once any of these has been replaced."""
    found = []
    for path in paths:
        try:
            facts = path.lstat()
        except OSError:
            found.append((0, 0, 0))
        else:
            found.append((facts.st_ino, facts.st_ctime_ns, facts.st_size))
    return found


def commit_ids(text: str) -> list[str]:
    return [word for word in text.split() if re.fullmatch(_ID, word)]


def quoted(path: Path | str) -> str:
    """As a value in git's settings."""
    return json.dumps(str(path), ensure_ascii=False)


class PrivateGit:
    def __init__(self, folder: Path, own: Path) -> None:
        """`own` is the real git folder that it stands in for."""
        self.files = UntrustedFolder(folder / "git")
        self.own, self.shared = own, repository.shared_folder(own)
        self._own_inside = folder / "real"
        self._shared_inside = self._own_inside if own == self.shared else self.shared

    def real_mounts(self) -> list[Mount]:
        return [
            Mount("read", str(self.shared), str(self.shared)),
            Mount("read", str(self._own_inside), str(self.own)),
        ]

    def mounts(self) -> list[Mount]:
        """It is mounted over the real one, so the working tree's `.git` needs no change."""
        found = [*self.real_mounts(), Mount("write", str(self.own), str(self.files.path))]
        if (modules := self.own / "modules").is_dir():
            self.files.make_folder("modules")
            found.append(Mount("read", str(modules), str(modules)))
        return found

    def lay_out(self, *, sha256: bool) -> None:
        """Make it, or mend what a command or a move of the repository has broken."""
        files, shared = self.files, self._shared_inside
        make_folder(files.path).chmod(0o700)
        files.make_folder("refs/heads")
        objects, before = bytes(shared / "objects") + b"\n", files.read(_ALTERNATES)
        if moved := before not in (b"", objects):
            self._include_instead_of(Path(os.fsdecode(before).partition("\n")[0]).parent)
        links = {name: shared for name in _BORROWED if (self.shared / name).exists()}
        links |= {
            name: self._own_inside for name in _BORROWED_FROM_OWN if (self.own / name).exists()
        }
        for name, folder in links.items():
            if moved or not files.has(name):
                files.link(name, folder / name)
        files.write(_ALTERNATES, objects)  # Only now, since it shows that the rest is still to do.
        if (shallow := self.shared / "shallow").exists():
            files.write("shallow", shallow.read_bytes())
        if not files.has("config"):
            included = (shared / "config", self._own_inside / "config.worktree")
            lines = ["[core]", f"repositoryformatversion = {int(sha256)}"]
            lines += ["[extensions]", "objectformat = sha256"] * sha256 + ["[include]"]
            lines += [f"path = {quoted(each)}" for each in included]
            files.write("config", os.fsencode("\n".join(lines) + _SETTINGS))

    def _include_instead_of(self, was: Path) -> None:
        """The repository has moved. `was` is the sandbox's word, and only text to look for."""
        old, new = (os.fsencode(quoted(each / "config")) for each in (was, self._shared_inside))
        if old in (config := self.files.read("config")):
            self.files.write("config", config.replace(old, new))

    def _text(self, name: str) -> str:
        return self.files.read(name).decode(errors="replace")

    def commit_of(self, ref: str) -> str | None:
        if ".." in ref or not ref.startswith("refs/"):
            return None
        if loose := self._text(ref):
            return next(iter(commit_ids(loose)), None)
        packed = re.search(rf"^({_ID}) {re.escape(ref)}$", self._text("packed-refs"), re.MULTILINE)
        return packed and packed[1]

    def head_apart_from(self, ref: str | None) -> str | None:
        """HEAD's commit, unless it is on this branch."""
        head = self._text("HEAD").strip()
        if not head.startswith("ref: "):
            return next(iter(commit_ids(head)), None)
        return None if head == f"ref: {ref}" else self.commit_of(head.removeprefix("ref: "))

    def merge(self) -> dict[str, str]:
        """The files of one that is under way."""
        if not (heads := commit_ids(self._text("MERGE_HEAD"))):
            return {}
        found = {name: self._text(name) for name in MERGE_FILES}
        return found | {"MERGE_HEAD": "".join(f"{head}\n" for head in heads)}

    def unfinished(self) -> str | None:
        return next((what for name, what in UNFINISHED.items() if self.files.has(name)), None)

    def moves(self, ref: str, after: int) -> tuple[list[Move], int]:
        """Those after the first few, and how many there are in all."""
        found = re.findall(
            rf"^{_ID} ({_ID}) [^\t\n]*\t([^\n\0]+)$", self._text(f"logs/{ref}"), re.M
        )
        new = found[after if after <= len(found) else 0 :]
        return [Move(commit, message[:500]) for commit, message in new], len(found)

    def set_refs(self, listing: bytes, own_ref: str | None) -> None:
        """`listing` has a line for each of the repository's, as `packed-refs` does."""
        if own_ref and not self.files.has(own_ref) and (tip := self.commit_of(own_ref)):
            self.files.write(own_ref, f"{tip}\n".encode())
        left_out = (b"refs/stash", os.fsencode(own_ref or ""))
        kept = (line for line in listing.splitlines() if line.partition(b" ")[2] not in left_out)
        self.files.write("packed-refs", b"".join(line + b"\n" for line in kept))

    def set_state(
        self, ref: str | None, tip: str | None, detached: str | None, merge: Mapping[str, str]
    ) -> None:
        """With the real index."""
        files = self.files
        for name in (*UNFINISHED, *MERGE_FILES):
            files.remove(name)
        for index in (*self.own.glob("sharedindex.*"), *self.own.glob("index")):
            # git trusts no entry that is as new as the index itself.
            files.write(index.name, index.read_bytes(), index.stat().st_mtime_ns)
        for name, content in merge.items():
            files.write(name, content.encode())
        if ref and tip:
            files.write(ref, f"{tip}\n".encode())
        files.write("HEAD", os.fsencode(f"{detached or f'ref: {ref}'}\n"))

    def bring_large_files(self) -> None:
        """LFS keeps them beside git's objects, each named by its digest."""
        for found in self.files.path.glob("lfs/objects/??/??/*"):
            digest = found.name
            name = f"lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}"
            if re.fullmatch("[0-9a-f]{64}", digest) and not (self.shared / name).exists():
                self._bring_large_file(name, digest)

    def _bring_large_file(self, name: str, digest: str) -> None:
        if not (source := self.files.open(name)):
            return
        (target := self.shared / name).parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(".draft")
        with source, draft.open("w+b") as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            if hashlib.file_digest(copy, "sha256").hexdigest() == digest:
                draft.rename(target)
        with suppress(FileNotFoundError):
            draft.unlink()
