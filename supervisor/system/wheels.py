"""Packs this installation of Heeler, and the libraries that it runs on, back into wheels."""

import io
import re
import zipfile
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ..version import VERSION

_FOLDERS = ("tui", "supervisor", "recovery")
_INSTALLERS_OWN = ("INSTALLER", "REQUESTED", "RECORD", "direct_url.json")


def bundle(present: Container[str]) -> bytes:
    """A zip of wheels and `requirements.txt`, less libraries whose `.dist-info` is `present`."""
    needs = [each for each in metadata.requires("heeler") or () if "extra ==" not in each]
    files = {"requirements.txt": "\n".join(needs).encode(), **_heeler(needs)}
    for library in _libraries([*needs, "pip"]):
        files |= _library(library, present)
    return _zip(files, zipfile.ZIP_STORED)


def _heeler(needs: list[str]) -> dict[str, bytes]:
    """From the files that this process runs, so that a checkout serves as well."""
    root, info = Path(__file__).parents[2], f"heeler-{VERSION}.dist-info"
    files: dict[str, Path | bytes] = {
        f"heeler/{file.relative_to(root)}": file
        for folder in _FOLDERS
        for file in sorted((root / folder).rglob("[!.]*"))
        if file.is_file() and file.suffix != ".pyc"
    }
    facts = ["Metadata-Version: 2.1", "Name: heeler", f"Version: {VERSION}"]
    texts = {
        "METADATA": "\n".join([*facts, *(f"Requires-Dist: {each}" for each in needs)]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        "entry_points.txt": "[console_scripts]\nheeler = heeler.tui.main:main",
    }
    files |= {f"{info}/{name}": f"{text}\n".encode() for name, text in texts.items()}
    return _wheel(info, "py3-none-any", files)


def _libraries(needs: list[str]) -> Iterator[metadata.Distribution]:
    """Those that are installed, with what they need in turn. The host's pip judges the markers."""
    seen: set[str] = set()
    while needs:
        found = re.match(r"([\w.-]+) *(?:\[(.*?)\])?", needs.pop())
        if not found or found[0] in seen:
            continue
        seen.add(found[0])
        with suppress(metadata.PackageNotFoundError):
            yield (library := metadata.distribution(found[1]))
            for need in library.requires or ():
                extra = re.search(r"""extra *== *["'](.*?)["']""", need)
                if not extra or extra[1] in re.findall(r"[\w.-]+", found[2] or ""):
                    needs.append(need)


def _library(library: metadata.Distribution, present: Container[str]) -> dict[str, bytes]:
    """Nothing for one that a system's package manager installed, which keeps no list of files."""
    tags = re.findall(r"^Tag: *(\S+)", library.read_text("WHEEL") or "", re.MULTILINE)
    listed = [each for each in library.files or () if each.parts[0] != ".."]
    info = next((each.parts[0] for each in listed if each.parts[0].endswith(".dist-info")), None)
    if not (info and tags) or info in present:
        return {}
    files = {
        str(each): file
        for each in listed
        if each.suffix != ".pyc"
        and not (str(each.parent) == info and each.name in _INSTALLERS_OWN)
        and (file := Path(each.locate())).is_file()
    }
    columns = zip(*(tag.split("-") for tag in tags), strict=True)
    return _wheel(info, "-".join(".".join(sorted({*column})) for column in columns), files)


def _wheel(info: str, tag: str, files: Mapping[str, Path | bytes]) -> dict[str, bytes]:
    record = "".join(f'"{name}",,\n' for name in (*files, f"{info}/RECORD")).encode()
    packed = _zip({**files, f"{info}/RECORD": record}, zipfile.ZIP_DEFLATED)
    return {f"{info.removesuffix('.dist-info')}-{tag}.whl": packed}


def _zip(files: Mapping[str, Path | bytes], compression: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(
        packed, "w", compression, compresslevel=1, strict_timestamps=False
    ) as into:
        for name, content in files.items():
            if isinstance(content, Path):
                into.write(content, name)
            else:
                into.writestr(name, content)
    return packed.getvalue()
