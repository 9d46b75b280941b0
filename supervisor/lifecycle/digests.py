"""SHA-256 digests, as Daidala makes them, so that its packs' pins hold here."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def of_value(value: object) -> str:
    return of_bytes(canonical(value))


def of_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in _files(folder):
        digest.update(bytes(file.relative_to(folder)) + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files(entry)
