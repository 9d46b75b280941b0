"""Runs a step's `verify` commands, and keeps what happened as evidence."""

import asyncio
import time

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from ..engine import Engine
from ..runs.launch import run_environment
from ..runs.records import Cause, Run
from ..system import commands, processes
from ..system.git import repository
from . import moves
from .records import Evidence, Step
from .states import StepStatus

_OUTPUT_KEPT = 64 * 2**10


async def verify(engine: Engine, step: Step, run: Run) -> None:
    """Run the next command, or give the verdict. It gives way to any change to the step."""
    store = engine.store

    def overtaken() -> bool:
        asked = store.runs[run.id].cause is Cause.ASKED
        return store.step(step.address) != step or asked or engine.shutting_down

    tag = f"{run.tag}-verify"
    # A supervisor that was killed leaves its command running.
    await processes.end_family(tag, None)
    checking = asyncio.create_task(_evidence(engine, step, run, tag))
    watching = asyncio.create_task(store.until(overtaken))
    try:
        await asyncio.wait([checking, watching], return_when=asyncio.FIRST_COMPLETED)
    finally:
        checking.cancel()
        watching.cancel()
        await asyncio.wait([checking])
        await processes.end_family(tag, None)
    if overtaken():
        return
    try:
        proof = checking.result()
    except (HeelerError, OSError) as error:
        reason = f"verify could not run: {explain(error).message}"
        moves.move(store, step, StepStatus.FAILED, reason=reason)
        return
    with store.transaction():
        step = replace(step, evidence=(*step.evidence, proof))
        detail = {"command": proof.command, "exit_code": proof.exit_code, "commit": proof.commit}
        store.put_step(step, "step.evidence", **detail)
        if reason := _fault(step, proof):
            moves.move(store, step, StepStatus.FAILED, reason=reason)
        elif len(step.evidence) == len(step.spec.verify):
            moves.move(store, step, StepStatus.VERIFIED)


def _fault(step: Step, proof: Evidence) -> str | None:
    if proof.exit_code:
        return f"verify failed: `{proof.command}` exited {proof.exit_code}."
    if step.spec.workspace == "worktree" and proof.commit != step.commit:
        return "HEAD moved after the step said done, so verify did not check the pinned commit."
    return None


async def _evidence(engine: Engine, step: Step, run: Run, tag: str) -> Evidence:
    command = step.spec.verify[len(step.evidence)]
    limit = engine.settings.limits.verify_seconds
    git = engine.git(run.workspace.path)
    commit = None if run.workspace.kind == "scratch" else await repository.resolve(git)
    began = time.monotonic()
    done = await commands.run(
        ["/bin/sh", "-c", command],
        cwd=run.workspace.path,
        environment=run_environment(engine, run) | {processes.TAG_VARIABLE: tag},
        timeout=limit,
        tail=_OUTPUT_KEPT,
    )
    output = done.out.decode(errors="replace")
    if done.timed_out:
        output += f"\n[stopped at the limit of {limit} s, limits.verify_seconds]"
    seconds = round(time.monotonic() - began, 3)
    return Evidence(
        command=command, exit_code=done.code, output=output, commit=commit, seconds=seconds
    )
