"""The fields that ask for a reviewer and for candidates, in the forms for runs and steps."""

from textual.widget import Widget

from ...recovery.errors import BadInput
from ...supervisor.api.views import StepView
from ...supervisor.model.steps import HUMAN, ROUNDS
from .fields import entry, items, pair, text_of


class Judging:
    def __init__(self, step: StepView | None = None) -> None:
        self._review = entry("a profile, as scout", (step and step.review) or "")
        self._rounds = entry(str(ROUNDS), str((step and step.rounds) or ""))
        self._candidates = entry("a number, or profiles")
        self._pick = entry(f"{HUMAN}, first or a profile")
        self.fields: dict[str, Widget] = {
            "Review": pair(self._review, "Rounds", self._rounds),
            "Candidates": pair(self._candidates, "Pick", self._pick),
        }

    @property
    def review(self) -> str | None:
        return text_of(self._review) or None

    @property
    def rounds(self) -> int | None:
        if (given := text_of(self._rounds)) and not (given.isdecimal() and int(given)):
            raise BadInput("usage", f"Rounds must be a whole number from 1 up, not `{given}`.")
        return int(given) if given else None

    @property
    def candidates(self) -> str | None:
        return text_of(self._candidates) or None

    @property
    def pick(self) -> str | None:
        return text_of(self._pick) or None

    def keys(self) -> dict[str, object]:
        """As a plan file has them."""
        given = self.candidates or ""
        candidates = given if given.lstrip("-").isdecimal() else items(given, ",")
        return {
            "review": self.review,
            "rounds": self.rounds,
            "candidates": candidates,
            "pick": self.pick,
        }
