"""The text of plans, steps and messages."""

import shlex
from collections.abc import Callable, Sequence
from textwrap import indent

import msgspec

from ....supervisor.api import views
from ....supervisor.display import pull_requests, spending
from ....supervisor.display.glyphs import step_glyph
from ....supervisor.display.runs import elsewhere
from ....supervisor.display.steps import remedies
from ....supervisor.display.tables import elapsed, first_line, labelled, table
from ....supervisor.model.plans import PlanState
from ....supervisor.model.spending import against
from ....supervisor.model.steps import StepStatus
from ....supervisor.text import listed, plural
from ...appearance.wording import together
from ...state import lanes

_LONGEST_NOTE = 72


def plan_text(plan: views.PlanView) -> str:
    advice = [labelled(pull_requests.facts(plan.pull_request))] if plan.pull_request else []
    if plan.together and not plan.landings:
        advice.append(together(plan.together))
    if clashes := [f"{step.name} clashes {each}." for step in plan.steps for each in step.clashes]:
        advice.append("\n".join(clashes))
    if plan.budget:
        advice.append(f"Its budget: {against(plan.usage, plan.budget)}.")
    stopped = {step.over_budget.next: step.reason for step in plan.steps if step.over_budget}
    advice += [f"{reason}\n  {then}" for then, reason in stopped.items()]
    for step in (step for step in plan.steps if not step.over_budget):
        address = shlex.quote(step.address)
        if step.status.mendable:
            advice.append("\n  ".join([f"{step.name}: {step.reason}", *remedies(step)]))
        elif step.digest and step.status is StepStatus.READY:
            advice.append(
                f"Its plan waits for you:\n  heeler lifecycle approve {shlex.quote(plan.name)}"
            )
        elif step.awaits_operator and step.candidates:
            done = (s for s in plan.steps if s.name in step.candidates and s.status.finished)
            picks = (f"  heeler pick {shlex.quote(each.address)}" for each in done)
            advice.append("\n".join([f"{step.name} waits for you to keep one:", *picks]))
        elif step.awaits_operator:
            advice.append(f"{step.name} waits for you:\n  heeler approve {address}")
        elif step.alert:
            advice.append(f"{step.name}: {step.alert}\n  heeler message send {address} TEXT")
    stale = [step.name for step in plan.steps if step.stale and step.status.satisfied]
    if stale and not (plan.refreshing or plan.state is PlanState.ABANDONED):
        command = f"heeler plan refresh {shlex.quote(plan.name)}"
        advice.append(f"The work of {listed(stale, 5)} is stale, and cannot land:\n  {command}")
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
        time = elapsed(step.opened, step.closed) if step.closed or step.phase else ""
        note = first_line(step.reason if step.status is not StepStatus.HELD else None)
        note = "Stale work lies behind it." if step.needs_refresh else note
        holder = step.holder if step.kind == "text" else None
        below = step.sub_plan and f"sub-plan {step.sub_plan}"
        cost = [spending.brief(step.usage)] * bool(spent)
        note = note if len(note) <= _LONGEST_NOTE else f"{note[: _LONGEST_NOTE - 1]}…"
        remark = note or holder or below or branch or ""
        return step.name, status_word(step), *[step.host] * spread, time, *cost, remark

    spent = spending.brief(plan.usage)
    spread = any(elsewhere(step.host) for step in plan.steps)
    return [
        f"{plan.name}  {_count(plan)}  {plan.state}  {spent}".rstrip(),
        *_rail(plan.steps, cells),
    ]


def validation(view: views.Validation) -> str:
    rail = _rail(view.steps, lambda step: (step.name, step.kind, step.title or ""))
    return "\n".join([f"{view.name} is valid, with {plural(len(view.steps), 'step')}.", *rail])


def plan_list(view: views.PlanList) -> str:
    if not view.plans:
        return "No plans here. Start one with `heeler plan run FILE`."
    rows = [(plan.name, _state(plan), _count(plan), plan.repo) for plan in view.plans]
    return "\n".join(table([("PLAN", "STATE", "STEPS", "REPOSITORY"), *rows]))


def _state(plan: views.PlanView) -> str:
    pull = plan.pull_request
    return f"{plan.state}, {pull_requests.briefs(pull)[0]}" if pull else plan.state


def step_text(step: views.StepView) -> str:
    facts = [
        ("title", step.title),
        ("reason", step.reason),
        ("together", together(step.together)),
        *(("clashes", clash) for clash in step.clashes),
        ("needs", ", ".join(step.needs)),
        ("touches", ", ".join(step.touches)),
        ("held by", step.holder if step.holder != step.run else None),
        ("host", elsewhere(step.host)),
        ("run", step.run),
        ("reviewer", step.reviewer),
        *spending.facts(step.usage, step.budget),
        ("next", step.over_budget and step.over_budget.next),
        ("picked", step.picked),
        ("sub-plan", step.sub_plan),
        *(step.lifecycle or {}).items(),
        ("worktree", step.worktree if not step.status.satisfied else None),
        ("branch", step.branch),
        ("commit", step.commit),
        ("commits", " ".join(commit[:10] for commit in step.commits)),
    ]
    parts = [
        f"{step_glyph(step)} {step.address}  {status_word(step)}\n{indent(labelled(facts), '  ')}"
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
    for proof in (*step.evidence, *(step.together.evidence if step.together else ())):
        output = indent("\n".join(proof.output.splitlines()[-20:]), "  ")
        parts.append(f"Evidence: `{proof.command}` exited {proof.exit_code}\n{output}")
    return "\n\n".join(part.rstrip() for part in parts)


def step_list(view: views.StepList) -> str:
    rows = [
        (s.address, " ".join(s.touches), first_line(s.title or s.text)[:80]) for s in view.steps
    ]
    return "\n".join(table(rows)) or "No step can be claimed now."


def sent(view: views.Sent) -> str:
    return f"Sent, and {view.message.to} is reopened." if view.reopened else "Sent."


def inbox(view: views.Inbox) -> str:
    blocks = (
        f"{'  ' if each.read else '● '}{each.time.astimezone():%m-%d %H:%M}  {each.sender}: "
        f"{each.summary}\n{indent(each.body, '    ') if each.body != each.summary else ''}".rstrip()
        for each in view.messages
    )
    return "\n".join(blocks) or "No messages."


def status_word(step: views.StepView) -> str:
    if step.awaits_operator:
        return "needs a pick" if step.candidates else "needs approval"
    if step.in_review:
        return "in review"
    if step.refreshing and step.phase == "preparing":
        return "refreshing"
    return "verifying" if step.phase == "verifying" else step.status


def _count(plan: views.PlanView) -> str:
    return f"{sum(step.status.satisfied for step in plan.steps)}/{len(plan.steps)}"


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
    return table(rows)
