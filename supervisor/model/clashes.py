"""A conflict that a merge would meet. It is worked out from git, and never stored."""

from msgspec import Struct, field

from ..text import listed

BASE = "base"


class Clash(Struct, frozen=True, kw_only=True):
    other: str = field(name="with")
    """A step's address, a lone worker's id, or `base`."""
    files: tuple[str, ...]

    @property
    def whom(self) -> str:
        return "the base" if self.other == BASE else self.other

    def __str__(self) -> str:
        return f"with {self.whom} in {listed([*self.files])}"
