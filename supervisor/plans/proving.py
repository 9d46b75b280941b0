"""Runs a step's `guard` or `verify` command, and keeps what happened as evidence."""

import time
from collections.abc import Callable

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..runs.launch import step_environment
from ..system import commands, processes
from ..system.git import repository
from .records import Evidence, Step

_OUTPUT_KEPT = 64 * 2**10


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
        environment=step_environment(engine, step) | {processes.TAG_VARIABLE: tag},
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
