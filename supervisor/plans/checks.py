"""Runs check commands and keeps their evidence: `guard` and `verify`, for steps and landings."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.errors import HeelerError, explain
from .. import environments, text
from ..config import Grants
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Cause
from ..model.steps import Evidence, Step, StepStatus
from ..runs.confining import blockers_folders
from ..runs.environment import step_environment
from ..system import process_trees
from ..system.git import merging, repository, status
from ..system.git.command import Git
from ..workspaces import confinement, remote, setup
from ..workspaces.confinement import Confinement
from . import messages, retries, sandboxing, transitions

_OUTPUT_KEPT = 64 * 2**10
_CHANGES_KEPT = 200


class CannotRun(HeelerError):
    """A command could not be started. Failing to store its evidence may pass, and is not this."""


async def run(
    engine: Engine,
    step: Step,
    checks: Sequence[str],
    *,
    judge: Callable[[Step, Evidence], None] | None = None,
    interrupted: Callable[[], bool] = lambda: False,
) -> None:
    """Run the commands that a step has no evidence of yet, in order, and add that to the step.

    `judge` is called in the transaction that stores each piece. This ends early the moment that
    anything else changes the step, `judge` included, or that `interrupted` holds.
    """
    store = engine.store

    def overtaken() -> bool:
        return not store.unchanged(step) or interrupted()

    extras = step.had_extras if step.evidence or not checks else await _has_extras(engine, step)
    for command in checks[len(step.evidence) :]:
        if overtaken() or not (new := await _attempt(engine, step, command, overtaken)):
            return
        with store.transaction():
            evidence, extras = (*step.evidence, new), extras or bool(new.changed)
            step = replace(store.step(step.address), evidence=evidence, had_extras=extras)
            detail = {"command": command, "exit_code": new.exit_code, "commit": new.commit}
            step = store.put_step(step, "step.evidence", **detail)
            if judge:
                judge(step, new)


async def verify(engine: Engine, step: Step) -> None:
    """Run a step's `verify` commands up to the first that fails, and give the verdict."""
    store = engine.store

    def interrupted() -> bool:
        asked = step.own_run and store.runs[step.own_run].cause is Cause.ASKED
        return bool(asked or engine.shutting_down)

    try:
        judge = partial(_judge, store)
        await run(engine, step, step.spec.verify, judge=judge, interrupted=interrupted)
    except CannotRun as error:
        reason = f"verify could not run: {error.in_full}"
        transitions.move(store, store.step(step.address), StepStatus.FAILED, reason=reason)


async def _has_extras(engine: Engine, step: Step) -> bool:
    if not (step.workspace and step.workspace.branch):
        return False
    if step.host:
        return True  # What passes there says nothing of this machine, where a landing is checked.
    git = engine.git_as_kept(step.workspace.path, step.environment)
    try:
        if engine.sandboxes.holds(git.folder):  # Heeler's git looks for no edits in its submodules.
            entries = await git.entries("ls-files", "--stage", "-z")
            if any(entry.startswith(merging.SUBMODULE) for entry in entries):
                return True
        own = await repository.git_folder(git)
        return (own / "info/sparse-checkout").exists() or await setup.has_extras(git)
    except (HeelerError, OSError):
        return True  # The first check will say what is wrong.


def _judge(store: Store, step: Step, last: Evidence) -> None:
    if last.changed and not any(each.changed for each in step.evidence[:-1]):
        step = transitions.logged(store, step, messages.HEELER, changes_left(last))
    if not (reason := _fault(step, last)):
        if len(step.evidence) == len(step.spec.verify) and not step.reviewer_profile:
            transitions.move(store, step, StepStatus.VERIFIED)
    elif step.unattended or step.fixes < step.spec.retries:
        retries.hand_back(store, step, reason, last)
    else:
        transitions.move(store, step, StepStatus.FAILED, reason=reason)


def _fault(step: Step, last: Evidence) -> str | None:
    if last.exit_code:
        return f"verify failed: {text.ending(last.command, last.exit_code)}"
    if step.workspace and step.workspace.branch and last.commit != step.commit:
        return "HEAD moved after the step said done, so verify did not check the pinned commit."
    return None


async def first_failure(
    engine: Engine, step: Step, guards: Sequence[str], overtaken: Callable[[], bool]
) -> Evidence | None:
    """For commands that are no evidence of the step's work, and so are not stored."""
    for command in guards:
        evidence = await _attempt(engine, step, command, overtaken)
        if not evidence or evidence.exit_code:
            return evidence
    return None


async def _attempt(
    engine: Engine, step: Step, command: str, overtaken: Callable[[], bool]
) -> Evidence | None:
    """None if it gave way, as it does the moment that `overtaken` holds."""
    try:
        evidence = await engine.store.unless(overtaken, _evidence(engine, step, command))
    except (HeelerError, OSError) as fault:
        if faults.passes(fault):
            raise  # On a host the command goes on meanwhile, and asking again joins it.
        if not overtaken():
            error = explain(fault)
            raise CannotRun(error.code, error.message, error.next) from fault
        evidence = None
    return None if overtaken() else evidence


async def _evidence(engine: Engine, step: Step, command: str) -> Evidence:
    assert step.workspace
    if step.host:
        job, variables = str(step.revision), step_environment(engine, step)
        return await remote.check(engine, step.workspace, job, command, variables)
    folder, tag = Path(step.workspace.path), f"{step.environment}-{step.slug}"
    # A supervisor that was killed leaves its command running.
    await process_trees.end_family(tag, None)
    git = engine.git_as_kept(folder, step.environment)
    commit = None if step.workspace.kind == "scratch" else await repository.resolve(git)
    environment, confined = step_environment(engine, step), _confinement(engine, step)
    evidence = await execute(engine, command, folder, environment, tag, commit, confined)
    pinned = step.phase == "verifying" and step.workspace.branch and commit == step.commit
    return await with_changes(git, evidence) if pinned else evidence


async def with_changes(git: Git, evidence: Evidence) -> Evidence:
    """A formatter or a generator may pass by rewriting files, which the commit then lacks.

    Making a script executable before running it changes nothing that is tested.
    """
    if evidence.exit_code:
        return evidence
    names = (await status.edited(git.with_settings("core.fileMode=false")))[:_CHANGES_KEPT]
    return replace(evidence, changed=tuple(map(text.file_name, names)))


def changes_left(evidence: Evidence) -> str:
    return (
        f"`{text.one_line(evidence.command)}` left changes that are in no commit: "
        f"{text.listed([*evidence.changed])}."
    )


def _confinement(engine: Engine, step: Step) -> Confinement | None:
    """A reader's checks may write in a folder of Heeler's, but not in the user's."""
    assert step.workspace
    if not sandboxing.is_wanted(engine.settings, step.spec):
        return None
    profile, tree = engine.settings.profiles.get(step.spec.profile or ""), engine.sandboxes.around
    reads = profile and profile.access in ("read", "research")
    shared = (found := tree(step.workspace.path)) and found.heelers
    writes = step.workspace.made_by_heeler or shared or not reads
    more = Grants(read=blockers_folders(engine.store, step))
    return Confinement(step.repo, step.workspace, bool(writes), more)


async def execute(
    engine: Engine,
    command: str,
    folder: Path,
    environment: Mapping[str, str],
    tag: str,
    commit: str | None,
    confined: Confinement | None,
    seconds_allowed: int | None = None,
) -> Evidence:
    """Run one check. No process with its tag outlives it, even if it is cancelled."""
    limit, began = seconds_allowed or engine.settings.limits.verify_seconds, time.monotonic()
    try:
        done = await confinement.run_script(
            engine,
            command,
            folder,
            {**environment, environments.TAG_VARIABLE: tag},
            confined,
            timeout=limit,
            tail=_OUTPUT_KEPT,
        )
        seconds = round(time.monotonic() - began, 3)
    finally:
        await process_trees.end_family(tag, None)
    output = done.out.decode(errors="replace")
    if done.timed_out:
        output += f"\n[stopped at the limit of {limit} s, limits.verify_seconds]"
    return Evidence(
        command=command, exit_code=done.code, output=output, commit=commit, seconds=seconds
    )
