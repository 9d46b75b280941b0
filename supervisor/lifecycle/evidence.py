"""What each stage hands in. Each is written once, and a repeat of the same is harmless."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ...recovery.errors import BadInput, Refused
from ..model.lifecycle import Artifact, Capture, Manifest, Proof, Review, Verdict
from ..plans import checks
from ..text import listed
from . import digests, ledger, revisions
from .capture import take
from .skills import MANIFEST_SCHEMA, checked_decisions
from .stages import StageRun


async def activate(stint: StageRun, written: Mapping[str, Any]) -> Artifact:
    """`written` has the decisions, and may have any of the manifest's other fields."""
    stint.check_read()
    skills = stint.cycle.pack.stages[stint.stage]
    changed = [s.name for s in skills if await asyncio.to_thread(_digest, s.path) != s.skill_digest]
    decisions = checked_decisions(written.get("decisions"), skills, changed)
    cycle, listing = stint.cycle, msgspec.to_builtins(decisions)
    last = cycle.revision.manifests.get(stint.stage)
    bound = ledger.identity(stint.plan, cycle) | {"schema": MANIFEST_SCHEMA, "stage": stint.stage}
    bound |= {"pack_source_revision": cycle.pack.source_revision}
    for key in written.keys() - {"decisions", "sequence", "supersedes_digest"}:
        if key not in bound or written[key] != bound[key]:
            what = f"is now {bound[key]!r}" if key in bound else "is no field of a manifest"
            raise Refused("invalid_manifest", f"`{key}` {what}.")
    if last and last.decisions == digests.of_value(listing):
        return last.file
    sequence = last.sequence + 1 if last else 1
    whole = bound | {"sequence": sequence, "supersedes_digest": last and last.file.digest}
    data = digests.canonical(whole | {"decisions": listing})
    applicable = sorted((d for d in decisions if d.rank), key=lambda each: each.rank or 0)
    manifest = Manifest(
        file=ledger.write(cycle, f"{stint.stage}-activation-{sequence}.json", data),
        sequence=sequence,
        decisions=digests.of_value(listing),
        active=tuple(each.name for each in applicable),
        blocked=tuple(each.name for each in decisions if each.category == "blocked"),
    )
    stint.revise("activated", manifests=cycle.revision.manifests | {stint.stage: manifest})
    return manifest.file


def _digest(folder: str) -> str | None:
    return digests.of_folder(Path(folder)) if Path(folder).is_dir() else None


def _written_once(what: str) -> Refused:
    return Refused(
        "write_once",
        f"This revision has its {what} already, and that is written once.",
        "Say that the step is done, or block it and say what must change.",
    )


async def submit(
    stint: StageRun, data: bytes, commands: Sequence[str], verdict: Verdict | None
) -> Artifact:
    stint.check_activated()
    wanted = (bool(commands), bool(verdict))
    if wanted != (stint.stage == "plan", stint.stage == "review"):
        raise BadInput(
            "usage",
            "A plan is handed in with at least one verify command, a review with a decision, "
            "and nothing else with either.",
        )
    store, cycle = stint.engine.store, stint.cycle
    if verdict:
        return await _review(stint, data, verdict)
    if commands:
        if cycle.revision.digest not in (None, revisions.plan_digest(cycle, data, commands)):
            raise _written_once("plan")
        revisions.propose(store, stint.plan, data, commands)
        plan = stint.cycle.revision.plan
        assert plan
        return plan
    if cycle.definition and cycle.definition.digest != digests.of_bytes(data):
        raise _written_once("definition")
    definition = ledger.write(cycle, "definition.md", data)
    ledger.keep(store, store.plans[stint.plan], replace(cycle, definition=definition), "defined")
    return definition


async def _review(stint: StageRun, data: bytes, verdict: Verdict) -> Artifact:
    """Only a new attempt, after the operator has unblocked the step, reviews again."""
    await stint.check_capture()
    cycle, earlier = stint.cycle, stint.cycle.revision.reviews
    if earlier and earlier[-1].run == stint.run:
        if (earlier[-1].file.digest, earlier[-1].decision) != (digests.of_bytes(data), verdict):
            raise _written_once("review")
        return earlier[-1].file
    file = ledger.write(cycle, f"review-{len(earlier) + 1}.md", data)
    with stint.engine.store.transaction():
        stint.revise(
            "reviewed", reviews=(*earlier, Review(file=file, decision=verdict, run=stint.run))
        )
        if verdict == "rejected":
            stint.block(f"review-required: the review rejects the work. Read {file.path}")
    return file


async def capture(stint: StageRun) -> Capture:
    stint.check_activated()
    files, patch = await take(stint.git, stint.cycle)
    if frozen := stint.cycle.revision.capture:
        await stint.check_capture()
        return frozen
    if not files:
        raise Refused("empty_diff", "Nothing has changed, so there is nothing to capture.")
    cycle, paths = stint.cycle, "".join(f"{path}\n" for path in sorted(files)).encode()
    frozen = Capture(
        diff=ledger.write(cycle, "implementation.patch", patch),
        changed_paths=ledger.write(cycle, "changed-paths.txt", paths),
        files=files,
    )
    stint.revise("captured", capture=frozen)
    return frozen


_verifying: dict[StageRun, asyncio.Task[tuple[Proof, ...]]] = {}


async def verify(stint: StageRun) -> tuple[Proof, ...]:
    """The commands go on if their caller gives up, and its next call joins them."""
    stint.check_activated()
    if stint not in _verifying:
        _verifying[stint] = task = asyncio.create_task(_verify(stint))
        task.add_done_callback(
            lambda done: (_verifying.pop(stint), done.cancelled() or done.exception())
        )
    return await asyncio.shield(_verifying[stint])


async def _verify(stint: StageRun) -> tuple[Proof, ...]:
    await stint.check_capture()
    if (revision := stint.cycle.revision).verified:
        return revision.verifications[-1]
    stint.revise("testing", testing=True)
    ran, proofs = [], []
    for at, command in enumerate(revision.commands, 1):
        proof = await checks.prove(stint.engine, stint.step, command, lambda: not stint.holds)
        cycle = stint.cycle
        assert proof
        name = f"verification-{len(revision.verifications) + 1}-{at}.txt"
        output = ledger.write(cycle, name, proof.output.encode())
        ran.append(proof)
        proofs.append(Proof(command=command, exit_code=proof.exit_code, output=output))
    await stint.check_capture()
    store = stint.engine.store
    with store.transaction():
        stint.revise("verified", verifications=(*revision.verifications, tuple(proofs)))
        store.put_step(replace(stint.step, evidence=tuple(ran)), "step.evidence")
        if failed := [
            f"`{each.command}` exited {each.exit_code}" for each in proofs if each.exit_code
        ]:
            stint.block(f"verification-failed: {listed(failed)}.")
    return tuple(proofs)


async def deliver(stint: StageRun) -> dict[str, Any]:
    stint.check_activated()
    await stint.check_capture()
    cycle, revision = stint.cycle, stint.cycle.revision
    assert revision.capture and revision.worktree and revision.verified and revision.accepted
    if revision.delivery:
        return revision.delivery
    ledger.read(revision.capture.diff)
    delivery = {
        "workflow_id": stint.plan,
        "baseline_commit": cycle.baseline,
        "changed_paths": sorted(revision.capture.files),
        "verification": msgspec.to_builtins(revision.verifications[-1]),
        "committed": False,
        "pushed": False,
        "patch": revision.capture.diff.path,
        "worktree": revision.worktree.path,
    }
    file = ledger.write(cycle, "delivery.json", msgspec.json.format(msgspec.json.encode(delivery)))
    stint.revise("delivered", delivery=delivery, delivery_file=file)
    return delivery
