"""Writes the prompt of a step's agent: the task, the handoffs, earlier attempts and the rules."""

from collections.abc import Sequence

import msgspec

from ...recovery.artifacts import fenced
from .. import text
from .records import Attempt, Step

_OUTPUT_SHOWN = 4000

_WORKSPACES = {
    "worktree": (
        "You work in a git worktree of your own, on the branch `{branch}`, which already has the "
        "commits of the steps before yours. Commit your work there. The step cannot be done while "
        "anything is uncommitted or untracked."
    ),
    "scratch": "You work in a scratch folder of your own, outside the repository.",
    "dir": "You work in `{path}`, which is not yours alone. Leave what others did there as it is.",
}


def brief(step: Step, blockers: Sequence[Step], how_to_finish: str) -> str:
    parts = [step.spec.text.rstrip()]
    if blockers:
        parts += ["## Handoffs from the steps before yours", *map(_handoff, blockers)]
    if step.attempts:
        parts += [
            "## Earlier attempts at this step",
            "What they left in the folder is still there.",
        ]
        parts += [_attempt(number, tried) for number, tried in enumerate(step.attempts, 1)]
    parts += ["## How this step ends", f"This is the step `{step.name}` of the plan `{step.plan}`."]
    if place := step.workspace:
        parts.append(_WORKSPACES[place.kind].format(branch=place.branch, path=place.path))
    parts.append(f"{how_to_finish} Later steps wait until you do one or the other.")
    if step.spec.verify:
        parts += ["These commands are then run there, and must pass:"]
        parts += map(fenced, step.spec.verify)
    return "\n\n".join(parts) + "\n"


def _handoff(step: Step) -> str:
    facts = ["- approved by the operator"] if step.spec.kind == "gate" else []
    if step.workspace:
        branch = step.workspace.branch
        facts.append(f"- branch: {branch}" if branch else f"- folder: {step.workspace.path}")
    if step.commit:
        facts.append(f"- commit: {step.commit}")
    facts += [f"- passed: {' '.join(proof.command.split())}" for proof in step.evidence]
    if step.handoff and step.handoff.metadata:
        metadata = msgspec.json.format(msgspec.json.encode(step.handoff.metadata), indent=0)
        facts.append(f"- metadata: {metadata.decode()}")
    summary = [fenced(step.handoff.summary)] if step.handoff and step.handoff.summary else []
    return "\n\n".join([f"### {step.name}", "\n".join(facts), *summary])


def _attempt(number: int, attempt: Attempt) -> str:
    failures = (proof for proof in attempt.evidence if proof.exit_code)
    outputs = [fenced(text.tail(proof.output, _OUTPUT_SHOWN)) for proof in failures]
    return "\n\n".join([f"### Attempt {number}", fenced(attempt.reason), *outputs])
