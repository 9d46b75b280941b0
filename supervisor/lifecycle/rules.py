"""The rules that a lifecycle adds to its plan, and the handoff that Heeler composes for a stage."""

import shlex
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..engine import Engine, rules
from ..model.lifecycle import AFTER_APPROVAL, Artifact, Lifecycle, Manifest
from ..model.plans import Plan
from ..model.steps import Handoff, Step
from ..plans import messages
from ..runs.environment import step_environment
from ..workspaces import preparation
from . import capture, ledger, prompts
from .stages import StageRun

HANDOFF_SCHEMA = "daidala.handoff/v1"

_OWED = {
    "define": "its definition: `lifecycle submit`",
    "plan": "its plan: `lifecycle submit`",
    "implement": "its capture: `lifecycle capture`",
    "verify": "a verification that passed: `lifecycle verify`",
    "review": "an accepted review: `lifecycle submit`",
    "deliver": "its delivery: `lifecycle deliver`",
}


class LifecycleRules(rules.Rules):
    commits_flow = False

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def task(self, step: Step) -> str:
        return prompts.for_stage(step.plan, step.name, ledger.of(self._engine.store, step.plan))

    async def prepare(self, step: Step, overtaken: Callable[[], bool]) -> None:
        self.task(step)  # So that an artifact that was tampered with fails the step.
        cycle = ledger.of(self._engine.store, step.plan)
        if step.name in AFTER_APPROVAL and (worktree := cycle.revision.worktree):
            environment = environments.recall(self._engine.home, step.environment)
            engine, repo = self._engine, step.repo
            worktree = replace(worktree, sandboxed=bool(step.spec.sandbox))
            making = preparation.prepare(engine, repo, worktree, [cycle.baseline], environment)
            await engine.store.unless(overtaken, making)
            variables = step_environment(engine, step)
            await preparation.set_up(engine, repo, worktree, variables, overtaken)

    def read(self, step: Step) -> None:
        work = StageRun(self._engine, step.plan, step.name, step.run or "")
        if (readers := work.cycle.revision.readers).get(step.name) != step.run:
            work.revise("read", readers=readers | {step.name: work.run})

    def moved(self, was: Step, step: Step) -> None:
        if step.name == "plan" and step.status.satisfied and was.phase:
            summary = f"The plan of {step.plan} awaits the user's approval."
            messages.tell_coordinator(
                self._engine.store, step, summary, "`lifecycle_status` has it."
            )

    async def checked(self, step: Step) -> Step:
        work = StageRun(self._engine, step.plan, step.name, step.run or "")
        manifest = work.check_activated()
        if not (outcome := _outcome(step.name, work.cycle)):
            raise Refused("no_evidence", f"The stage `{step.name}` still owes {_OWED[step.name]}.")
        if step.name in AFTER_APPROVAL:
            await work.check_capture()
        await capture.clear_paperwork(work.git, work.cycle.revision)
        metadata = _handoff(step, work.cycle, manifest, *outcome)
        summary = step.handoff.summary if step.handoff else ""
        return replace(
            step, handoff=Handoff(summary=summary, metadata=metadata), evidence=work.step.evidence
        )

    def check(self, plan: Plan, step: Step | None, change: rules.Change) -> None:
        name = shlex.quote(plan.name)
        advice = {
            "approved": f"Approve one exact plan: heeler lifecycle approve {name} --digest D",
            "landed": f"It delivers a patch. To take that in, see: heeler lifecycle status {name}",
            "blocked without a note": "Say with --note what happened, and what must be decided.",
        }.get(change, f"To change the work: heeler lifecycle replace-plan {name} FILE")
        what = step.address if step else plan.name
        raise Refused(
            "governed", f"`{what}` is governed by a lifecycle, and cannot be {change}.", advice
        )


def _outcome(stage: str, cycle: Lifecycle) -> tuple[list[Artifact], dict[str, Any]] | None:
    """A stage's artifacts and its own fields of the handoff, once it has its evidence."""
    revision = cycle.revision
    match stage:
        case "define" if cycle.definition:
            return [cycle.definition], {}
        case "plan" if revision.plan:
            return [revision.plan], {"plan_digest": revision.digest, "verify": revision.commands}
        case "implement" if capture := revision.capture:
            files = {"diff": capture.diff, "changed_paths": capture.changed_paths}
            return list(files.values()), files
        case "verify" if revision.verified:
            proofs = revision.verifications[-1]
            return [proof.output for proof in proofs], {"verification": proofs}
        case "review" if revision.accepted:
            return [revision.reviews[-1].file], {"decision": "accepted"}
        case "deliver" if file := revision.delivery_file:
            return [file], {"delivery": file, "committed": False, "pushed": False}
    return None


def _handoff(
    step: Step, cycle: Lifecycle, manifest: Manifest, artifacts: list[Artifact], own: dict[str, Any]
) -> dict[str, Any]:
    facts = {
        "schema": HANDOFF_SCHEMA,
        **ledger.identity(step.plan, cycle),
        "constraints_revision": cycle.constraints_revision,
        "stage": step.name,
        "pack_revision": cycle.pack.source_revision,
        "outcome": "completed",
        "artifact_refs": artifacts,
        "skill_activation_digest": manifest.file.digest,
        "active_skills": manifest.active,
    }
    if step.name in AFTER_APPROVAL and (worktree := cycle.revision.worktree):
        facts |= {"workspace_path": worktree.path, "baseline_commit": cycle.baseline}
    return msgspec.json.decode(msgspec.json.encode(facts | own))
