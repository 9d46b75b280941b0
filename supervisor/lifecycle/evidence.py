"""What each stage hands in. Each is written once, and a repeat of the same is harmless."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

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


async def activate(work: StageRun, written: Mapping[str, Any]) -> Artifact:
    """`written` has the decisions, and may have any of the manifest's other fields."""
    work.check_read()
    skills = work.cycle.pack.stages[work.stage]
    changed = [s.name for s in skills if await asyncio.to_thread(_digest, s.path) != s.skill_digest]
    decisions = checked_decisions(written.get("decisions"), skills, changed)
    cycle, listing = work.cycle, msgspec.to_builtins(decisions)
    last = cycle.revision.manifests.get(work.stage)
    bound = ledger.identity(work.plan, cycle) | {"schema": MANIFEST_SCHEMA, "stage": work.stage}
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
        file=ledger.write(cycle, f"{work.stage}-activation-{sequence}.json", data),
        sequence=sequence,
        decisions=digests.of_value(listing),
        active=tuple(each.name for each in applicable),
        blocked=tuple(each.name for each in decisions if each.category == "blocked"),
    )
    work.revise("activated", manifests=cycle.revision.manifests | {work.stage: manifest})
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
    work: StageRun, data: bytes, commands: Sequence[str], verdict: Verdict | None
) -> Artifact:
    work.check_activated()
    wanted = (bool(commands), bool(verdict))
    if wanted != (work.stage == "plan", work.stage == "review"):
        raise BadInput(
            "usage",
            "A plan is handed in with at least one verify command, a review with a decision, "
            "and nothing else with either.",
        )
    store, cycle = work.engine.store, work.cycle
    if verdict:
        return await _review(work, data, verdict)
    if commands:
        if cycle.revision.digest not in (None, revisions.plan_digest(cycle, data, commands)):
            raise _written_once("plan")
        revisions.propose(store, work.plan, data, commands)
        plan = work.cycle.revision.plan
        assert plan
        return plan
    if cycle.definition and cycle.definition.digest != digests.of_bytes(data):
        raise _written_once("definition")
    definition = ledger.write(cycle, "definition.md", data)
    ledger.keep(store, store.plans[work.plan], replace(cycle, definition=definition), "defined")
    return definition


async def _review(work: StageRun, data: bytes, verdict: Verdict) -> Artifact:
    """Only a new attempt, after the operator has unblocked the step, reviews again."""
    await work.check_capture()
    cycle, earlier = work.cycle, work.cycle.revision.reviews
    if earlier and earlier[-1].run == work.run:
        if (earlier[-1].file.digest, earlier[-1].decision) != (digests.of_bytes(data), verdict):
            raise _written_once("review")
        return earlier[-1].file
    file = ledger.write(cycle, f"review-{len(earlier) + 1}.md", data)
    with work.engine.store.transaction():
        work.revise(
            "reviewed", reviews=(*earlier, Review(file=file, decision=verdict, run=work.run))
        )
        if verdict == "rejected":
            work.block(f"review-required: the review rejects the work. Read {file.path}")
    return file


async def capture(work: StageRun) -> Capture:
    work.check_activated()
    with tempfile.TemporaryFile() as patch:
        return await _freeze(work, await take(work.git, work.cycle, patch), patch)


async def _freeze(work: StageRun, files: dict[str, str], patch: IO[bytes]) -> Capture:
    if frozen := work.cycle.revision.capture:
        await work.check_capture()
        return frozen
    if not files:
        raise Refused("empty_diff", "Nothing has changed, so there is nothing to capture.")
    cycle, paths = work.cycle, "".join(f"{path}\n" for path in sorted(files)).encode()
    frozen = Capture(
        diff=ledger.write(cycle, "implementation.patch", patch),
        changed_paths=ledger.write(cycle, "changed-paths.txt", paths),
        files=files,
    )
    work.revise("captured", capture=frozen)
    return frozen


_verifying: dict[StageRun, asyncio.Task[tuple[Proof, ...]]] = {}


async def verify(work: StageRun) -> tuple[Proof, ...]:
    """The commands go on if their caller gives up, and its next call joins them."""
    work.check_activated()
    if work not in _verifying:
        _verifying[work] = task = asyncio.create_task(_verify(work))
        task.add_done_callback(
            lambda done: (_verifying.pop(work), done.cancelled() or done.exception())
        )
    return await asyncio.shield(_verifying[work])


async def _verify(work: StageRun) -> tuple[Proof, ...]:
    await work.check_capture()
    if (revision := work.cycle.revision).verified:
        return revision.verifications[-1]
    work.revise("testing", testing=True)
    while len(work.step.evidence) < len(revision.commands):
        await checks.run(work.engine, work.step, revision.commands)
    cycle, proofs = work.cycle, []
    for at, ran in enumerate(work.step.evidence, 1):
        name = f"verification-{len(revision.verifications) + 1}-{at}.txt"
        output = ledger.write(cycle, name, ran.output.encode())
        proofs.append(Proof(command=ran.command, exit_code=ran.exit_code, output=output))
    await work.check_capture()
    with work.engine.store.transaction():
        work.revise("verified", verifications=(*revision.verifications, tuple(proofs)))
        if failed := [
            f"`{each.command}` exited {each.exit_code}" for each in proofs if each.exit_code
        ]:
            work.block(f"verification-failed: {listed(failed)}.")
    return tuple(proofs)


async def deliver(work: StageRun) -> dict[str, Any]:
    work.check_activated()
    await work.check_capture()
    cycle, revision = work.cycle, work.cycle.revision
    assert revision.capture and revision.worktree and revision.verified and revision.accepted
    if revision.delivery:
        return revision.delivery
    ledger.check(revision.capture.diff)
    delivery = {
        "workflow_id": work.plan,
        "baseline_commit": cycle.baseline,
        "changed_paths": sorted(revision.capture.files),
        "verification": msgspec.to_builtins(revision.verifications[-1]),
        "committed": False,
        "pushed": False,
        "patch": revision.capture.diff.path,
        "worktree": revision.worktree.path,
    }
    file = ledger.write(cycle, "delivery.json", msgspec.json.format(msgspec.json.encode(delivery)))
    work.revise("delivered", delivery=delivery, delivery_file=file)
    return delivery
