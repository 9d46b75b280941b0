"""The answer that compares a step's candidates."""

from ...model.review import FileDiff
from ...model.steps import Evidence, StepStatus
from .general import View


class CandidateView(View, frozen=True, kw_only=True):
    name: str
    status: StepStatus
    profile: str | None = None
    agent: str | None = None
    model: str | None = None
    branch: str | None = None
    commit: str | None = None
    checks: int = 0
    """How many it has to pass: its `verify` commands, and its review."""
    passed: int = 0
    evidence: tuple[Evidence, ...] = ()
    files: int | None = None
    """How many it has changed. This and the next two are None if git no longer has its work."""
    added: int | None = None
    removed: int | None = None
    seconds: float = 0
    """Without the time for which it queued, or waited for the operator."""
    tokens: int = 0
    """With those of its earlier tries, its reviewer and its subagents."""
    cost: float | None = None
    summary: str = ""


class Comparison(View, frozen=True, kw_only=True):
    step: str
    picked: str | None = None
    candidates: list[CandidateView]
    between: tuple[str, ...] = ()
    """The candidates that `changes` leads from and to. With one name, it is that one's own work."""
    changes: list[FileDiff] = []
    live: bool = False
    """Some of the work is in a working tree, and may yet change."""
    warnings: tuple[str, ...] = ()
