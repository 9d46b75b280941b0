"""What a stage's agent is told, and what the operator is shown before approving."""

from ...recovery.artifacts import fenced
from ..model.lifecycle import AFTER_APPROVAL, Lifecycle
from ..text import without_nulls
from . import ledger

JOBS = {
    "define": "Define the goal: what is wanted, what is not, and how to tell that it is met.",
    "plan": "Plan the work: its changes, scope and risks, and the commands that will verify it.",
    "implement": "Carry out the approved plan, and nothing else.",
    "verify": "Have Heeler run the approved commands. Change no file.",
    "review": "Review the captured diff and the evidence against the plan. Change no file.",
    "deliver": "Have Heeler write the delivery. Commit nothing, and push nothing.",
}
_EVIDENCE = {
    "define": "Hand in the whole definition with `lifecycle_submit` (`--file F`).",
    "plan": "Hand in the whole plan and at least one command with `lifecycle_submit` "
    "(`--file F --verify CMD`). The operator must approve it before anything is implemented.",
    "implement": "Call `lifecycle_capture` last. It freezes the changes; a later edit blocks.",
    "verify": "Call `lifecycle_verify`. If a command fails, the step is blocked for the operator.",
    "review": "Hand in the review with `lifecycle_submit` (`--file F --decision accepted` or "
    "`rejected`). Reject if the code must change; that blocks the step for the operator.",
    "deliver": "Call `lifecycle_deliver`, and read what it reports.",
}
_ACTIVATION = """\
Read each skill above, and record a decision for each, in order, with `lifecycle_activate` \
(`--file F`, holding `{"decisions": [...]}`). A decision has `name`; `category`; \
`matched_criteria` and `evidence`, each a list of short texts; and `rationale`. The categories:
   - `applicable`: you use it now. Give these a `rank`: 1, 2, 3 and so on.
   - `deferred`: you will if its `condition` comes about. Record new decisions first if it does.
   - `not_applicable`: this task rules it out.
   - `blocked`: it is needed and cannot be used. Then block the step as `capability`.
   A required skill is applicable or blocked."""


def for_stage(name: str, stage: str, cycle: Lifecycle) -> str:
    revision = cycle.revision
    facts = ", ".join(
        f"{key} {value}" for key, value in ledger.identity(name, cycle).items() if value
    )
    parts = [JOBS[stage], f"This is the stage `{stage}` of a governed lifecycle: {facts}."]
    parts += ["## The goal", cycle.goal]
    if cycle.definition and stage in ("plan", "review"):
        parts += ["## The definition", fenced(ledger.read_text(cycle.definition))]
    if stage in AFTER_APPROVAL and revision.plan:
        parts += ["## The approved plan", fenced(ledger.read_text(revision.plan))]
        parts += ["These commands verify it:", *map(fenced, revision.commands)]
    if revision.capture and stage != "implement":
        parts.append(f"The captured diff is in {revision.capture.diff.path}.")
    if rules := cycle.constraints_for(stage):
        parts += ["## Constraints", "These are policy, not a method. Block rather than bend one."]
        parts.append("\n".join(f"- {rule}" for rule in rules))
    skills = (f"- {s.name} ({s.activation}): {s.path}/SKILL.md" for s in cycle.pack.stages[stage])
    parts += ["## Skills", "\n".join(skills), "## What to do", _procedure(stage)]
    return without_nulls("\n\n".join(parts))


def _procedure(stage: str) -> str:
    where = (
        "Work only in your folder, which the later stages share. Commit nothing."
        if stage in AFTER_APPROVAL
        else "Your folder is a checkout of the baseline, for reading. Leave it as it is."
    )
    return (
        "Each tool named here is also a command: `step_show` is `heeler step show`.\n\n"
        "1. Call `step_show` before anything else, and read its log.\n"
        f"2. {_ACTIVATION}\n"
        f"3. Do the stage's work by the applicable skills. {where} Call `step_heartbeat` every "
        "few minutes.\n"
        f"4. {_EVIDENCE[stage]}\n"
        "5. Say that the step is done. If you cannot go on, call `step_block` with a kind, and a "
        "note that says what happened and what the operator must decide."
    )


def for_approval(cycle: Lifecycle) -> str:
    revision, rules = cycle.revision, cycle.constraints
    assert revision.plan
    parts = [ledger.read_text(revision.plan).strip(), "Verified by:"]
    parts.append("\n".join(f"$ {command}" for command in revision.commands))
    if rules:
        lines = [f"- {rule}" for rule in rules.everywhere]
        lines += [f"- in {stage}: {rule}" for stage, own in rules.phases.items() for rule in own]
        parts += ["Constraints:", "\n".join(lines)]
    return "\n\n".join([*parts, f"Digest of revision {revision.number}: {revision.digest}"])
