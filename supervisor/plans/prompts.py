"""Writes the prompt of a step's agent: the task, the handoffs, earlier attempts and the rules."""

from collections.abc import Sequence

import msgspec

from ...recovery.artifacts import fenced
from .. import text
from ..agents.adapter import Agent
from ..model.plans import Message
from ..model.steps import Attempt, Step
from ..workspaces.preparation import starts_at_the_root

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
_COORDINATING = (
    "You coordinate this goal. Divide it into steps with the `plan_create` tool, or with `heeler "
    "plan run FILE`; they start from your branch, so commit first what they need. Then end your "
    "turn: a message wakes you when a step fails or asks, and when the sub-plan is done. Saying "
    "that your step is done then merges its work into your branch. Do a small goal yourself."
)
_CHECKING_IN = (
    "Before you change anything, check in: send your coordinator what you mean to do, with the "
    "`message_send` tool or `heeler message send TEXT`, and end your turn. Begin only when a "
    "message gives you the go-ahead."
)
_LOG_LINES_SHOWN = 30


def for_step(
    step: Step,
    task: str,
    blockers: Sequence[Step],
    mail: Sequence[Message],
    conflicts: list[str],
    agent: Agent,
    *,
    fresh: bool,
    commits: bool,
) -> str:
    """Only a `fresh` conversation is told the step's past. `commits` is whether any are wanted."""
    parts = []
    if conflicts:
        owed = " ".join([*step.received.get(step.repo, ()), *step.absorbed])
        what = "The work of the steps before yours conflicts"
        if step.refreshing:
            what = "The work that yours builds on has changed. It conflicts with yours"
        parts += [
            "## Settle this first",
            f"{what} in {text.listed(conflicts, 50)}, and "
            "your folder is in the middle of that merge. Settle it so that both sides keep their "
            f"meaning, and commit. Then merge any of these that HEAD still lacks: {owed}",
        ]
    if mail:
        parts += ["## Messages for you"]
        parts += [f"From {message.sender}:\n{fenced(message.body)}" for message in mail]
    if blockers:
        parts += ["## Handoffs from the steps before yours", *map(handoff, blockers)]
    if fresh:
        parts += _history(step)
    parts += ["## How this step ends", f"This is the step `{step.name}` of the plan `{step.plan}`."]
    if commits and (place := step.workspace):
        parts.append(_WORKSPACES[place.kind].format(branch=place.branch, path=place.path))
    if step.workspace and (note := starts_at_the_root(step.workspace)):
        parts.append(note)
    return (
        "\n\n".join([task.rstrip(), *map(text.without_nulls, [*parts, *_rules(step, agent)])])
        + "\n"
    )


def _history(step: Step) -> list[str]:
    parts = []
    if step.attempts:
        parts += [
            "## Earlier attempts at this step",
            "What they left in the folder is still there.",
        ]
        parts += [_attempt(number, tried) for number, tried in enumerate(step.attempts, 1)]
    if step.log:
        lines = (f"{line.by}: {line.text}" for line in step.log[-_LOG_LINES_SHOWN:])
        parts += ["## The step's log", fenced("\n".join(lines))]
    return parts


def _rules(step: Step, agent: Agent) -> list[str]:
    spec, parts = step.spec, []
    if spec.touches:
        parts.append(
            f"Change only these files, as others work beside you: {', '.join(spec.touches)}"
        )
    if spec.checkin and not step.go_ahead:
        parts.append(_CHECKING_IN)
    if spec.kind == "goal":
        parts.append(_COORDINATING)
    if step.sub_plan:
        parts.append(f"Its sub-plan, `{step.sub_plan}`, exists already. Look at how that stands.")
    parts.append(f"{agent.how_to_finish} Later steps wait until you do one or the other.")
    if spec.verify:
        parts += ["These commands are then run there, and must pass:", *map(fenced, spec.verify)]
    if spec.review:
        parts.append("A reviewer then reads your work, and may send it back with what to change.")
    return parts


def handoff(step: Step) -> str:
    if step.picked:
        return f"### {step.name}\n\n- {step.picked} was picked among its candidates"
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
