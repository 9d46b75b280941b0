"""A line of the report."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

_COLUMNS = "{:<46} {:>10} {:>10} {:<9} {:>6} {:>7}  {}"
HEADING = _COLUMNS.format("Measure", "Heeler", "Baseline", "", "Ratio", "Target", "")


class Row(NamedTuple):
    measure: str
    value: float
    unit: str
    against: str = ""
    baseline: float | None = None
    """None beside a name means that the peer is not installed."""
    most: float | None = None
    """The target: a ratio where there is a baseline, and otherwise in the row's unit."""

    def __str__(self) -> str:
        ratio = self.value / self.baseline if self.baseline else None
        judged = ratio if self.against else self.value
        target = verdict = ""
        if self.most is not None:
            target = f"{self.most:g}{'×' if self.against else ' ' + self.unit}"
            verdict = "SKIPPED" if judged is None else "holds" if judged <= self.most else "MISSES"
        baseline = "absent" if self.baseline is None else f"{self.baseline:.1f} {self.unit}"
        return _COLUMNS.format(
            self.measure,
            f"{self.value:.1f} {self.unit}",
            baseline if self.against else "",
            self.against,
            f"{ratio:.2f}" if ratio else "",
            target,
            verdict,
        ).rstrip()


def milliseconds(seconds: Sequence[float], percentile: int = 50) -> float:
    return statistics.quantiles(seconds, n=100, method="inclusive")[percentile - 1] * 1000
