"""The table that compares candidates, for the command and for Review."""

from ...supervisor.api.views import CandidateView, Comparison
from ...supervisor.display.glyphs import amount, duration
from ...supervisor.model.spending import dollars
from ...supervisor.text import plural

HEADINGS = ("candidate", "status", "checks", "change", "time", "cost", "by")


def cells(comparison: Comparison, each: CandidateView) -> tuple[str, ...]:
    failed = any(evidence.exit_code for evidence in each.evidence)
    mark = "✗ " if failed else "✓ " * (each.passed == each.checks)
    size = f"{plural(each.files, 'file')} +{each.added} −{each.removed}" if each.files else "none"
    tokens = f"{amount(each.tokens)} tokens" if each.tokens else "–"
    return (
        each.name,
        "kept" if each.name == comparison.picked else each.status,
        f"{mark}{each.passed}/{each.checks}" if each.checks else "–",
        "gone" if each.files is None else size,
        duration(each.seconds),
        dollars(each.cost) if each.cost else tokens,
        " · ".join(filter(None, (each.profile, each.agent, each.model))),
    )
