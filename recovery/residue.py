"""The classes of residue, and the one rule that assigns them."""

from enum import StrEnum
from typing import Literal, NamedTuple

Action = Literal["recover", "discard", "revive", "retry"]
Standing = Literal["live", "stopping", "lost", "retained", "closed"]
LocatorFinding = Literal["absent", "agrees", "differs", "malformed"]


class ResidueClass(StrEnum):
    LIVE_OWNER = "live_owner"
    ORPHANED = "orphaned"
    LOST = "lost"
    RETAINED = "retained"
    STALE_LOCATOR = "stale_locator"
    ARTIFACT_ONLY = "artifact_only"
    MALFORMED = "malformed"
    MISMATCHED = "mismatched"
    UNKNOWN = "unknown"

    @property
    def may_be_cleaned(self) -> bool:
        """The journal vouches for it, and nobody else is looking after it."""
        return self in (self.ORPHANED, self.LOST, self.RETAINED, self.STALE_LOCATOR)


class Facts(NamedTuple):
    journal: Standing | None
    """None if the journal has no such run."""
    owner: Literal["alive", "gone"] | None = None
    """For a run whose owner has a lease."""
    locator: LocatorFinding = "absent"
    """Whether it agrees with its own path, and with the journal if that has the run."""
    artifact: bool = False
    tmux_answers: bool = True


def classify(facts: Facts) -> ResidueClass | None:
    """None for a run that has left nothing behind, or that Heeler itself is looking after."""
    match facts:
        case Facts(locator="malformed"):
            return ResidueClass.MALFORMED
        case Facts(locator="differs"):
            return ResidueClass.MISMATCHED
        case Facts(journal=None, locator="absent", artifact=True):
            return ResidueClass.ARTIFACT_ONLY
        case Facts(journal=None) | Facts(journal="live" | "stopping", tmux_answers=False):
            return ResidueClass.UNKNOWN
        case Facts(journal="closed", locator="agrees"):
            return ResidueClass.STALE_LOCATOR
        case Facts(journal="lost"):
            return ResidueClass.LOST
        case Facts(journal="retained"):
            return ResidueClass.RETAINED
        case Facts(journal="live", owner="gone"):
            return ResidueClass.ORPHANED
        case Facts(journal="live", owner="alive"):
            return ResidueClass.LIVE_OWNER
        case _:
            return None
