"""Takes back what a failed transaction did in memory, at the cost of that transaction alone."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class Undo:
    """Changes dicts, and between `begin` and `end` remembers how to change them back."""

    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] | None = None
        self._copied: set[int] = set()

    def begin(self) -> None:
        self._steps = []

    def end(self) -> None:
        self._steps, self._copied = None, set()

    def take_back(self) -> None:
        for step in reversed(self._steps or ()):
            step()

    def add(self, step: Callable[[], object]) -> None:
        if self._steps is not None:
            self._steps.append(step)

    def put(self, index: dict[_K, _V], key: _K, value: _V) -> None:
        if self._steps is not None and id(index) not in self._copied:
            known = key in index
            self.add(partial(index.update, {key: index[key]}) if known else partial(index.pop, key))
        index[key] = value

    def remove(self, index: dict[_K, Any], key: _K) -> None:
        if key in index:
            self.keep_order(index)
            del index[key]

    def keep_order(self, index: dict[Any, Any]) -> None:
        """Copy it, once, because a key that is put back would go to the end of the queue."""
        if self._steps is not None and id(index) not in self._copied:
            self._copied.add(id(index))
            self.add(partial(index.update, index.copy()))
            self.add(index.clear)
