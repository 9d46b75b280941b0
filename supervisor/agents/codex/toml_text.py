"""Writes TOML: a value on one line, or a file's text changed no more than its data has."""

import tomllib
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import tomlkit
from tomlkit.items import Item

Change = tuple[tuple[str | int, ...], Any]
"""A path and its new value. TOML has no null, so None deletes."""


def inline(value: object) -> Item:
    # Inside an array, a table is written inline.
    holder = tomlkit.array()
    holder.append(value)
    return holder.item(0)


def rewritten(text: str, wanted: dict[str, Any]) -> str:
    """Raises ValueError for a layout that cannot be changed faithfully."""
    for change in _changes(tomllib.loads(text), wanted, ()):
        text = _changed(text, change)
    return text


def _changed(text: str, change: Change) -> str:
    # tomlkit loses track of tables that are spread over a file, so each change gets a fresh
    # parse. And among dotted keys only an inline value lands in the right place.
    path, value = change
    expected = tomllib.loads(text)
    _apply(expected, path, deepcopy(value))
    for form in (value, value if value is None else inline(value)):
        document = tomlkit.parse(text)
        _apply(document, path, form)
        if _says(changed := document.as_string(), expected):
            return changed
    raise ValueError(f"`{path[0]}` is laid out in a way that Heeler cannot change safely")


def _says(text: str, data: dict[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == data
    except tomllib.TOMLDecodeError:
        return False


def _apply(container: Any, path: tuple[str | int, ...], value: Any) -> None:
    *parents, last = path
    for key in parents:
        container = container[key]
    if value is None:
        del container[last]
    elif last == len(container):
        container.append(value)
    else:
        container[last] = value


def _changes(old: Any, new: Any, path: tuple[str | int, ...]) -> Iterator[Change]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        # Additions first, since a table that has no header of its own goes with its last key.
        for key in {**new, **old}:
            yield from _changes(old.get(key), new.get(key), (*path, key))
    elif _tables(old) and _tables(new) and len(new) >= len(old):
        for index, table in enumerate(new):
            yield from _changes(old[index] if index < len(old) else None, table, (*path, index))
    elif _tables(old) and _tables(new) and new == [table for table in old if table in new]:
        yield from (((*path, i), None) for i in reversed(range(len(old))) if old[i] not in new)
    else:
        yield path, new


def _tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value) and bool(value)
