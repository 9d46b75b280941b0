"""What the records that the supervisor changes have in common: a revision."""

from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace


class Record(Struct, frozen=True, kw_only=True):
    revision: int = 0
    """The store gives it a higher one with each change, so that a reader can tell it missed one."""

    notes: ClassVar[tuple[str, ...]] = ()
    """The fields that may change under work in hand without spoiling it. They make no revision."""

    def differs_from(self, other: Self) -> bool:
        uncounted = {name: getattr(other, name) for name in ("revision", *self.notes)}
        return replace(self, **uncounted) != other
