"""Reads TOML into typed sections, or into errors that name the line, and gives their schemas."""

import ast
import inspect
import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from ...recovery.errors import BadInput
from .. import text


class Section(msgspec.Struct, frozen=True, kw_only=True):
    pass


def _words(kind: Any) -> tuple[str, ...]:
    """Those that a field's type allows, if it lists them."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(word for inner in get_args(kind) for word in _words(inner))


# tomllib takes time and memory by the square of a dotted key's length.
_DEEP_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}"""

_S = TypeVar("_S", bound=Section)


class Reader:
    def __init__(self, file: Path, data: bytes) -> None:
        self._file = file
        self._source = text.decode(str(file), data).replace("\r", "\n")
        try:
            if re.search(_DEEP_KEY, self._source):
                raise RecursionError
            self.top = tomllib.loads(self._source)
        except RecursionError:
            raise BadInput(
                "bad_config", f"{file} is nested too deeply.", "Mend the file."
            ) from None
        except ValueError as error:
            lines = self._source.split("\n")
            at = re.search(r"at line (\d+)", str(error))
            advice = text.paste_advice(lines[int(at[1]) - 1]) if at else ""
            raise BadInput("bad_config", f"{file}: {error}.{advice}", "Mend the file.") from None

    def table(self, value: Any, *path: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(path, f"`{'.'.join(path)}` must be a table.")
        return value

    def texts(self, value: Any, *path: str) -> tuple[str, ...]:
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in listed):
            raise self.error(
                path, f"`{'.'.join(path)}` must be a text in quotes, or a list of them."
            )
        return tuple(listed)

    def section(self, kind: type[_S], value: Any, *path: str) -> _S:
        known = kind.__struct_fields__
        for key in self.table(value, *path):
            if key not in known:
                raise self.error((*path, key), f"Unknown key `{key}`.{text.nearest(key, known)}")
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, where = str(error).partition(" - at `$.")
            path = (*path, *re.findall(r"^\w+", where))
            hint = ""
            if wrong := re.fullmatch("Invalid enum value .(.*).", problem):
                words = _words(kind.__annotations__[path[-1]])
                hint = text.nearest(wrong[1], words) or f" Use one of: {', '.join(words)}."
            raise self.error(path, f"`{'.'.join(path)}`: {problem}.{hint}") from None

    def error(self, path: tuple[str, ...], problem: str) -> BadInput:
        # tomllib keeps no positions, so the path's keys are looked for one after another.
        position = 0
        for key in path:
            pattern = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
            found = pattern.search(self._source, position)
            position = found.start() if found else position
        line = self._source.count("\n", 0, position) + 1
        return BadInput("bad_config", f"{self._file}:{line}: {problem}", "Mend the file.")


def schemas(top: type[Section]) -> dict[str, dict[str, Any]]:
    """Of a section and those within it, by name. A field is described by its docstring."""
    _, found = msgspec.json.schema_components([top])
    for kind in Section.__subclasses__():
        if section := found.get(kind.__name__):
            section["additionalProperties"] = False
            for name, description in _docstrings(kind):
                section["properties"][name]["description"] = description
    return found


def _docstrings(kind: type[Section]) -> Iterator[tuple[str, object]]:
    [declaration] = ast.parse(inspect.getsource(kind)).body
    for pair in pairwise(ast.iter_child_nodes(declaration)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=said)):
                yield name, said
