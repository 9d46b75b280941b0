"""Runs check commands, such as a step's `guard` and `verify`, and keeps their evidence."""

import time
from collections.abc import Callable
from operator import attrgetter

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from .. import text
from ..engine import Engine
from ..model.runs import Cause
from ..model.steps import Evidence, Step, StepStatus
from ..runs.environment import for_step
from ..system import commands, processes
from ..system.git import repository
from . import transitions
from .retries import hand_back

_OUTPUT_KEPT = 64 * 2**10
_progress = attrgetter("phase", "commit", "evidence")


async def prove(
    engine: Engine, step: Step, command: str, overtaken: Callable[[], bool]
) -> Evidence | None:
    """None if it gave way, as it does the moment that `overtaken` holds."""
    tag = f"{step.environment}-{step.slug}"
    # A supervisor that was killed leaves its command running.
    await processes.end_family(tag, None)
    try:
        proof = await engine.store.unless(overtaken, _evidence(engine, step, command, tag))
    except (HeelerError, OSError):
        if not overtaken():
            raise
        proof = None
    finally:
        await processes.end_family(tag, None)
    return None if overtaken() else proof


async def _evidence(engine: Engine, step: Step, command: str, tag: str) -> Evidence:
    assert step.workspace
    limit, folder = engine.settings.limits.verify_seconds, step.workspace.path
    scratch = step.workspace.kind == "scratch"
    commit = None if scratch else await repository.resolve(engine.git(folder))
    began = time.monotonic()
    done = await commands.run(
        ["/bin/sh", "-c", command],
        cwd=folder,
        environment=for_step(engine, step) | {processes.TAG_VARIABLE: tag},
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


async def verify(engine: Engine, step: Step) -> None:
    """Run the next command, or give the verdict. It gives way if the step is taken elsewhere."""
    store = engine.store

    def overtaken() -> bool:
        now = store.find_step(step.address)
        if not now or _progress(now) != _progress(step):
            return True
        asked = step.run and not step.holder and store.runs[step.run].cause is Cause.ASKED
        return bool(asked or engine.shutting_down)

    try:
        proof = await prove(engine, step, step.spec.verify[len(step.evidence)], overtaken)
    except (HeelerError, OSError) as error:
        reason = f"verify could not run: {explain(error).message}"
        transitions.move(store, store.step(step.address), StepStatus.FAILED, reason=reason)
        return
    if not proof:
        return
    with store.transaction():
        step = replace(store.step(step.address), evidence=(*step.evidence, proof))
        detail = {"command": proof.command, "exit_code": proof.exit_code, "commit": proof.commit}
        store.put_step(step, "step.evidence", **detail)
        if not (reason := _fault(step, proof)):
            if len(step.evidence) == len(step.spec.verify):
                transitions.move(store, step, StepStatus.VERIFIED)
        elif step.fixes < step.spec.retries:
            hand_back(store, step, reason, proof)
        else:
            transitions.move(store, step, StepStatus.FAILED, reason=reason)


def _fault(step: Step, proof: Evidence) -> str | None:
    if proof.exit_code:
        return f"verify failed: {text.ending(proof.command, proof.exit_code)}"
    if step.workspace and step.workspace.branch and proof.commit != step.commit:
        return "HEAD moved after the step said done, so verify did not check the pinned commit."
    return None
