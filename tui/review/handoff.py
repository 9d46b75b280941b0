"""The tabs beside a diff. The first has what a decision rests on: handoffs and evidence."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from ...supervisor.api.views import StepView
from ...supervisor.model.graph import reach
from ...supervisor.model.plans import Together
from ...supervisor.model.steps import StepStatus
from ..appearance import styles
from ..connection import Fetched
from ..state.overview import Subject
from ..widgets import inspector_tabs
from ..widgets.panel import Paragraph


def without_handoff(subject: Subject) -> Subject:
    """For the sentence above the tabs, which would say the summary again, cut short."""
    step = subject.step
    return subject._replace(step=step and replace(step, handoff=None))


def _handoff(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, _ = subject
    if plan and step and step.candidates:
        yield from _each([plan.steps[name] for name in step.candidates])
    elif plan and step and step.kind == "gate":
        if step.title:
            yield Paragraph(step.title, styles.STRONG)
        yield from map(Paragraph, step.text.splitlines())
        if step.title or step.text:
            yield Paragraph("")
        before = reach(step.name, lambda name: plan.steps[name].needs)
        yield from _each(
            [each for each in plan.view.steps if each.name in before and not _lost(each)]
        )
        yield from _together(step.together)
    elif plan and not step:
        yield from _each(plan.view.steps)
        yield from _together(plan.view.together)
    else:
        whole = subject._replace(step=plan and step and plan.steps[step.name])
        said = inspector_tabs.result(whole, fetched)
        if whole.step and whole.step.handoff and whole.step.handoff.summary:
            yield from islice(said, 1)
        # What Heeler saw for itself comes before the rest of what the agent says.
        yield from inspector_tabs.evidence(whole, fetched)
        yield from said


def _lost(step: StepView) -> bool:
    return bool(step.candidate_of) and step.status is StepStatus.DROPPED


def _together(tested: Together | None) -> Iterator[Paragraph]:
    if tested and tested.evidence:
        yield from (Paragraph(""), Paragraph("All of it together", styles.STRONG))
        yield from inspector_tabs.proofs(tested.evidence)


def _each(steps: list[StepView]) -> Iterator[Paragraph]:
    for step in steps:
        if step.handoff or step.evidence:
            glyph, style = styles.mark(step, None)
            summary = step.handoff.summary.strip() if step.handoff else ""
            yield Paragraph(
                f"{step.name}{summary and ': '}{summary}", label=f"{glyph} ", label_style=style
            )
        for each in step.evidence:
            mark, style = ("✗", styles.BAD) if each.exit_code else ("✓", styles.GOOD)
            if each not in step.verdicts:
                yield Paragraph(each.command, styles.QUIET, f"  {mark} ", style)
        for said in inspector_tabs.verdicts(step):
            yield said._replace(style=styles.QUIET, label=f"  {said.label}")


TABS = (
    inspector_tabs.Tab("Handoff", _handoff, "No handoff or evidence yet."),
    *(
        tab
        for tab in inspector_tabs.TABS
        if tab.paragraphs not in (inspector_tabs.result, inspector_tabs.evidence)
    ),
)
