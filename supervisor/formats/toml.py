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
# Strings and comments, and the brackets and line ends outside them.
_STRUCTURE = (
    r'"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\]++)*"' r"|'''.*?'{3,5}|'[^']*+'|#[^\n]*+|[][{}\n]"
)

_S = TypeVar("_S", bound=Section)


class Reader:
    def __init__(self, file: Path, data: bytes) -> None:
        self._file = file
        self._source = text.decode(str(file), data).replace("\r", "\n")
        try:
            if re.search(_DEEP_KEY, self._source):
                raise RecursionError
            self.top = tomllib.loads(self._source)
            self._refuse_nulls(self.top)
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
        position, _ = max(_statements(self._source), key=lambda each: _depth(each[1], path))
        line = self._source.count("\n", 0, position) + 1
        return BadInput("bad_config", f"{self._file}:{line}: {problem}", "Mend the file.")

    def _refuse_nulls(self, value: Any, *path: str) -> None:
        """Nearly every text here becomes an argument or a variable, and those end at a null."""
        if "\0" in "".join([*path[-1:], value if isinstance(value, str) else ""]):
            raise self.error(
                path, f"`{text.printable('.'.join(path))}` must not hold a null character."
            )
        for key, inner in value.items() if isinstance(value, dict) else ():
            self._refuse_nulls(inner, *path, key)
        for inner in value if isinstance(value, list) else ():
            self._refuse_nulls(inner, *path)


def _statements(source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Where each begins, and what it alone would define. tomllib keeps no positions."""
    start, depth, header = 0, 0, ""
    for found in re.finditer(_STRUCTURE, source := f"{source}\n", re.DOTALL):
        depth += (found[0] in ("[", "{")) - (found[0] in ("]", "}"))
        if found[0] == "\n" and not depth:
            statement = source[start : found.end()]
            if statement.lstrip().startswith("["):
                header, statement = statement, ""
            yield start, tomllib.loads(header + statement)
            start = found.end()


def _depth(table: Any, path: tuple[str, ...]) -> int:
    """How many of the path's keys it has."""
    if path and isinstance(table, dict) and path[0] in table:
        return 1 + _depth(table[path[0]], path[1:])
    return 0


def schemas(top: type[Section]) -> dict[str, dict[str, Any]]:
    """Of a section and those within it, by name. A field is described by its docstring."""
    _, found = msgspec.json.schema_components([top])
    kinds = Section.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
        if section := found.get(kind.__name__):
            section["additionalProperties"] = False
            own = (each for each in kind.__mro__ if issubclass(each, Section))
            for name, description in (pair for each in own for pair in _docstrings(each)):
                section["properties"][name]["description"] = description
    return found


def _docstrings(kind: type[Section]) -> Iterator[tuple[str, object]]:
    [declaration] = ast.parse(inspect.getsource(kind)).body
    for pair in pairwise(ast.iter_child_nodes(declaration)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=said)):
                yield name, said
