"""Views as plain text for people."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import singledispatch
from itertools import zip_longest
from textwrap import indent
from unicodedata import east_asian_width

import msgspec

from ...supervisor.api import views
from ...supervisor.plans.states import BlockKind, PlanState, StepStatus
from ...supervisor.text import listed
from .. import lanes
from ..glyphs import amount, duration, run_glyph, step_glyph


@singledispatch
def render(view: views.View) -> str:
    """By default, each field on a line."""
    return _facts(msgspec.structs.asdict(view).items())


@render.register
def _(view: views.Acknowledged) -> str:
    return ""


@render.register
def _(run: views.RunView) -> str:
    usage = run.usage
    tokens = usage and f"{amount(usage.input_tokens)} in, {amount(usage.output_tokens)} out"
    facts = [
        ("state", run.state + (f" ({run.reason})" if run.reason else "")),
        ("agent", " ".join(filter(None, [run.agent, run.model, f"as {run.profile}"]))),
        ("step", run.step and f"{run.plan}/{run.step}"),
        ("branch", run.branch),
        ("folder", run.cwd if run.state.live else None),
        ("owner", run.owner + " (gone)" * run.orphaned if run.delivery or run.orphaned else None),
        ("delivery", " ".join(filter(None, [run.delivery, run.trouble and f"({run.trouble})"]))),
        ("artifact", run.artifact),
        ("tokens", tokens),
        ("cost", usage and usage.cost and f"${usage.cost:.2f}"),
        (
            "outcome",
            run.outcome and run.outcome + (f" (exit {run.exit_code})" if run.exit_code else ""),
        ),
        *(("retained", f"{kept.path or kept.kind}: {kept.reason}") for kept in run.retained),
        ("next", run.next),
    ]
    head = f"{run_glyph(run)} {run.id}  {run.name}\n{indent(_facts(facts), '  ')}"
    return f"{head}\n\n{run.result}" if run.result else head


@render.register
def _(view: views.RunList) -> str:
    if not view.runs:
        return "No runs here. Start one with `heeler start TASK`, or see them all with --all."
    rows = [
        (
            f"{run_glyph(run)} {run.id}",
            f"{run.plan}/{run.step}" if run.step else run.name,
            run.agent,
            run.state,
            _elapsed(run.created, run.ended),
            first_line(run.retained[0].reason if run.retained else _remark(run)),
        )
        for run in view.runs
    ]
    return "\n".join(_table([("  RUN", "NAME", "AGENT", "STATE", "TIME", ""), *rows]))


def _remark(run: views.RunView) -> str | None:
    return run.trouble or run.reason or ("orphaned" if run.orphaned else run.outcome)


@render.register
def _(view: views.RecoveryView) -> str:
    def block(residue: views.Residue) -> str:
        head = "  ".join(filter(None, [residue.run, residue.step or residue.name, residue.kind]))
        lines = [residue.reason, *(f"- {fact}" for fact in residue.evidence), residue.next]
        return "\n  ".join([head, *lines])

    return "\n\n".join(map(block, view.residue)) or "Nothing needs recovering."


@render.register
def _(view: views.TrashList) -> str:
    rows = [
        (entry.run, f"{entry.expires.astimezone():%Y-%m-%d}", listed(entry.files, 5))
        for entry in view.trash
    ]
    emptied = [f"Emptied the trash of {', '.join(view.emptied)}."] if view.emptied else []
    if not rows:
        return "\n".join([*emptied, "The trash is empty."])
    advice = "`heeler trash restore RUN` puts files back, and `heeler gc --all` deletes them all."
    return "\n".join([*emptied, *_table([("RUN", "KEPT UNTIL", "FILES"), *rows]), "", advice])


@render.register
def _(view: views.Restored) -> str:
    return f"Restored {listed(view.files)} to {view.path}"


@render.register
def _(plan: views.PlanView) -> str:
    advice = []
    for step in plan.steps:
        address = shlex.quote(step.address)
        if step.block_kind is BlockKind.TRANSIENT and step.kind == "prompt":
            advice.append(f"{step.name}: {step.reason}\n  heeler revive {address}")
        elif step.status.mendable:
            advice.append(f"{step.name}: {step.reason}\n  heeler step retry {address}")
        elif step.digest and step.status is StepStatus.READY:
            advice.append(
                f"Its plan waits for you:\n  heeler lifecycle approve {shlex.quote(plan.name)}"
            )
        elif step.kind == "gate" and step.status is StepStatus.READY:
            advice.append(f"{step.name} waits for you:\n  heeler approve {address}")
        elif step.alert:
            advice.append(f"{step.name}: {step.alert}\n  heeler message send {address} TEXT")
    if any((step.kind, step.status) == ("text", StepStatus.READY) for step in plan.steps):
        advice.append("To take a ready step: heeler step claim PLAN/STEP --as NAME")
    if not plan.steps:
        advice.append(f"It has no steps yet: heeler plan add {shlex.quote(plan.name)} FILE")
    if plan.state is PlanState.RUNNING:
        advice.append(f"Watch it with `heeler`, or `heeler plan wait {shlex.quote(plan.name)}`.")
    return "\n\n".join(["\n".join(plan_lines(plan)), *advice])


def plan_lines(plan: views.PlanView) -> list[str]:
    def cells(step: views.StepView) -> tuple[str, ...]:
        branch = step.branch if step.status.satisfied and step.commits else None
        time = _elapsed(step.opened, step.closed) if step.closed or step.phase else ""
        note = first_line(step.reason if step.status is not StepStatus.HELD else None)
        holder = step.holder if step.kind == "text" else None
        below = step.sub_plan and f"sub-plan {step.sub_plan}"
        return step.name, status_word(step), time, note[:60] or holder or below or branch or ""

    return [f"{plan.name}  {_count(plan)}  {plan.state}", *_rail(plan.steps, cells)]


@render.register
def _(view: views.Validation) -> str:
    rail = _rail(view.steps, lambda step: (step.name, step.kind, step.title or ""))
    return "\n".join([f"{view.name} is valid, with {len(view.steps)} steps.", *rail])


@render.register
def _(view: views.PlanList) -> str:
    if not view.plans:
        return "No plans here. Start one with `heeler plan run FILE`."
    rows = [(plan.name, plan.state, _count(plan), plan.repo) for plan in view.plans]
    return "\n".join(_table([("PLAN", "STATE", "STEPS", "REPOSITORY"), *rows]))


@render.register
def _(step: views.StepView) -> str:
    facts = [
        ("title", step.title),
        ("reason", step.reason),
        ("needs", ", ".join(step.needs)),
        ("touches", ", ".join(step.touches)),
        ("held by", step.holder if step.holder != step.run else None),
        ("run", step.run),
        ("sub-plan", step.sub_plan),
        *(step.lifecycle or {}).items(),
        ("worktree", step.worktree if not step.status.satisfied else None),
        ("branch", step.branch),
        ("commit", step.commit),
        ("commits", " ".join(commit[:10] for commit in step.commits)),
    ]
    parts = [
        f"{step_glyph(step)} {step.address}  {status_word(step)}\n{indent(_facts(facts), '  ')}"
    ]
    if step.text:
        parts.append(f"{step.kind.capitalize()}:\n{indent(step.text, '  ')}")
    if (handoff := step.handoff) and (handoff.summary or handoff.metadata):
        metadata = msgspec.json.encode(handoff.metadata).decode() if handoff.metadata else ""
        parts.append("Handoff:\n" + indent(f"{handoff.summary}\n{metadata}", "  "))
    if step.skills:
        lines = (f"{s.name} ({s.activation})  {s.path}  {s.skill_digest}" for s in step.skills)
        parts.append("Skills:\n" + indent("\n".join(lines), "  "))
    if step.constraints and step.kind != "gate":
        parts.append("Constraints:\n" + indent("\n".join(step.constraints), "  - "))
    if step.log:
        lines = (
            f"{each.time.astimezone():%m-%d %H:%M}  {each.by}: {each.text}" for each in step.log
        )
        parts.append("Log:\n" + indent("\n".join(lines), "  "))
    for proof in step.evidence:
        output = indent("\n".join(proof.output.splitlines()[-20:]), "  ")
        parts.append(f"Evidence: `{proof.command}` exited {proof.exit_code}\n{output}")
    return "\n\n".join(part.rstrip() for part in parts)


@render.register
def _(view: views.StepList) -> str:
    rows = [
        (s.address, " ".join(s.touches), first_line(s.title or s.text)[:80]) for s in view.steps
    ]
    return "\n".join(_table(rows)) or "No step can be claimed now."


@render.register
def _(view: views.Sent) -> str:
    return f"Sent, and {view.message.to} is reopened." if view.reopened else "Sent."


@render.register
def _(view: views.Inbox) -> str:
    blocks = (
        f"{'  ' if each.read else '● '}{each.time.astimezone():%m-%d %H:%M}  {each.sender}: "
        f"{each.summary}\n{indent(each.body, '    ') if each.body != each.summary else ''}".rstrip()
        for each in view.messages
    )
    return "\n".join(blocks) or "No messages."


@render.register
def _(view: views.DoctorView) -> str:
    rows = [
        ("✓" if check.ok else "✗", check.name, " ".join(filter(None, [check.detail, check.next])))
        for check in view.checks
    ]
    return "\n".join(_table(rows))


def status_word(step: views.StepView) -> str:
    if step.kind == "gate" and step.status is StepStatus.READY:
        return "needs approval"
    return "verifying" if step.phase == "verifying" else step.status


def first_line(text: str | None) -> str:
    return (text or "").partition("\n")[0]


def _count(plan: views.PlanView) -> str:
    return f"{sum(step.status.satisfied for step in plan.steps)}/{len(plan.steps)}"


def _elapsed(start: datetime | None, end: datetime | None) -> str:
    return duration(((end or datetime.now(UTC)) - start).total_seconds()) if start else ""


def _rail(
    steps: Sequence[views.StepView], cells: Callable[[views.StepView], tuple[str, ...]]
) -> list[str]:
    by_name = {step.name: step for step in steps}
    rows: list[tuple[str, ...]] = []
    for row in lanes.draw([(step.name, step.needs) for step in steps]):
        if row.step is None or row.column is None:
            rows.append((row.text,))
        else:
            step = by_name[row.step]
            drawn = row.text[: row.column] + step_glyph(step) + row.text[row.column + 1 :]
            rows.append((drawn, *cells(step)))
    return _table(rows)


def _facts(facts: Iterable[tuple[str, object]]) -> str:
    return "\n".join(_table([(name, str(value)) for name, value in facts if value]))


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)
        ).rstrip()
        for row in rows
    ]


def _width(text: str) -> int:
    return len(text) + sum(
        east_asian_width(character) in "WF" for character in text if character > "\u10ff"
    )
