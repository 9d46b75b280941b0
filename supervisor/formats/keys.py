"""Declares the keys of a YAML format once, for its reader and for its JSON Schema."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, Generic, TypeVar

from .fields import Fields

Schema = dict[str, Any]

_Value = TypeVar("_Value", covariant=True)

# An editor takes `name: 1.10` for a number, where Heeler keeps the text.
_TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
_OR_EMPTY: Schema = {"type": ["object", "null"]}


class Key(ABC, Generic[_Value]):
    """An attribute of a `Keys` class. It is named after that, unless it is given a `name`.

    `also` adds to its schema what its reader checks beyond the kind of its value.
    """

    def __init__(
        self,
        description: str,
        *,
        name: str = "",
        required: bool = False,
        also: Schema | None = None,
    ) -> None:
        self.name = name
        self.required = required
        self._extras = {**(also or {}), "description": description}

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    @abstractmethod
    def read(self, fields: Fields) -> _Value:
        """Its value in this mapping. A wrong one is noted as a problem, and counts as absent."""

    @abstractmethod
    def shape(self) -> Schema:
        """The values that `read` takes."""

    def schema(self) -> Schema:
        return self.shape() | self._extras


class Keys:
    """The keys that one mapping may have, in the order in which they are written."""

    @classmethod
    def declared(cls) -> dict[str, Key[Any]]:
        found = (each for kind in reversed(cls.__mro__) for each in vars(kind).values())
        return {key.name: key for key in found if isinstance(key, Key)}

    @classmethod
    def schema(cls) -> Schema:
        keys = cls.declared()
        required = [name for name, key in keys.items() if key.required]
        return mapping({name: key.schema() for name, key in keys.items()}, required)


def mapping(properties: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def without(names: Iterable[str]) -> Schema:
    return {"properties": dict.fromkeys(names, False)}


class Text(Key[str | None]):
    """Exactly as it is written."""

    def read(self, fields: Fields) -> str | None:
        return fields.text(self.name)

    def shape(self) -> Schema:
        return _TEXT


class Word(Text):
    """Without the white space around it."""

    def read(self, fields: Fields) -> str | None:
        return fields.word(self.name)

    def among(self, fields: Fields, known: Collection[str]) -> str | None:
        """For one of some words that only the configuration can list."""
        return fields.one_of(self.name, known)


class OneOf(Key[str | None]):
    def __init__(self, words: Collection[str], description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self._words = words

    def read(self, fields: Fields) -> str | None:
        return fields.one_of(self.name, self._words)

    def shape(self) -> Schema:
        return {"enum": list(self._words)}


class Count(Key[int | None]):
    def __init__(self, least: int, description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self._least = least

    def read(self, fields: Fields) -> int | None:
        return fields.count(self.name, self._least)

    def shape(self) -> Schema:
        return {"type": "integer", "minimum": self._least}


class Amount(Key[float | None]):
    def __init__(self, most: float, description: str, *, whole: bool = False) -> None:
        super().__init__(description)
        self._most, self._whole = most, whole

    def read(self, fields: Fields) -> float | None:
        return fields.amount(self.name, self._most, whole=self._whole)

    def shape(self) -> Schema:
        kind = "integer" if self._whole else "number"
        return {"type": kind, "exclusiveMinimum": 0, "maximum": self._most}


class Truth(Key[bool]):
    def read(self, fields: Fields) -> bool:
        return fields.truth(self.name)

    def shape(self) -> Schema:
        return {"enum": [True, False, "yes", "no", "on", "off"]}


class Seconds(Key[float | None]):
    def read(self, fields: Fields) -> float | None:
        return fields.seconds(self.name)

    def shape(self) -> Schema:
        return {"type": ["string", "number"], "pattern": r"^\d", "exclusiveMinimum": 0}


class Texts(Key[tuple[str, ...]]):
    """A lone text is a list of one."""

    def read(self, fields: Fields) -> tuple[str, ...]:
        return tuple(each for _, each in self.with_lines(fields))

    def with_lines(self, fields: Fields) -> list[tuple[int, str]]:
        return fields.texts(self.name)

    def shape(self) -> Schema:
        return {"type": [*_TEXT["type"], "array"], "items": _TEXT}


class Anything(Key[Any]):
    """As lists, dicts and texts."""

    def read(self, fields: Fields) -> Any:
        return fields.nodes[self.name].plain() if self.name in fields.nodes else None

    def shape(self) -> Schema:
        return {}


class Nested(Key[Fields]):
    """A mapping with keys of its own."""

    def __init__(self, keys: type[Keys], description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self._keys = keys

    def read(self, fields: Fields) -> Fields:
        return fields.mapping(self.name)

    def shape(self) -> Schema:
        return self._keys.schema()


class NestedByName(Nested):
    """Such mappings, under names that the file chooses. One may be left empty."""

    def shape(self) -> Schema:
        return _OR_EMPTY | {"additionalProperties": super().shape() | _OR_EMPTY}


class NestedList(Key[list[Fields]]):
    """`rule` is what somebody is told who lists anything but mappings."""

    def __init__(self, keys: type[Keys], rule: str, description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self._keys = keys
        self._rule = rule

    def read(self, fields: Fields) -> list[Fields]:
        return fields.mappings(self.name, self._rule)

    def shape(self) -> Schema:
        return {"type": "array", "items": self._keys.schema()}
