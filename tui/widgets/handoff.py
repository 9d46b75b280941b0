"""The tabs beside a diff. The first has what a decision rests on: handoffs and evidence."""

from collections.abc import Iterator

from ...supervisor.api.views import StepView
from ...supervisor.plans.graph import reach
from .. import looks
from ..link import Fetched
from ..overview import Subject
from . import tabs
from .panel import Paragraph

_SAID_ABOVE = 64
"""A summary this short is whole in the inspector's first sentence."""


def _handoff(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, _ = subject
    if plan and step and step.kind == "gate":
        if step.title:
            yield Paragraph(step.title, looks.STRONG)
        yield from map(Paragraph, step.text.splitlines())
        before = reach(step.name, lambda name: plan.steps[name].needs)
        yield from _each([each for each in plan.view.steps if each.name in before])
    elif plan and not step:
        yield from _each(plan.view.steps)
    else:
        # What Heeler saw for itself comes before what the agent says.
        yield from tabs.evidence(subject, fetched)
        summary = step.handoff.summary if step and step.handoff else ""
        said = summary if len(summary) <= _SAID_ABOVE else None
        yield from (each for each in tabs.result(subject, fetched) if each.text != said)


def _each(steps: list[StepView]) -> Iterator[Paragraph]:
    for step in steps:
        if step.handoff or step.evidence:
            glyph, style = looks.mark(step, None)
            summary = step.handoff.summary.strip() if step.handoff else ""
            yield Paragraph(
                f"{step.name}{summary and ': '}{summary}", label=f"{glyph} ", label_style=style
            )
        for each in step.evidence:
            mark, style = ("✗", looks.BAD) if each.exit_code else ("✓", looks.GOOD)
            yield Paragraph(each.command, looks.QUIET, f"  {mark} ", style)


TABS = (
    tabs.Tab("Handoff", _handoff, "No handoff or evidence yet."),
    *(tab for tab in tabs.TABS if tab.paragraphs not in (tabs.result, tabs.evidence)),
)
