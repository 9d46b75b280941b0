"""Compares the journal with the disk and tmux, and lists what nobody is looking after."""

import asyncio
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...recovery import inventory, locators, notices, spool
from ...recovery.errors import HeelerError
from ...recovery.home import Home
from ...recovery.locators import Locator
from ...recovery.residue import Facts, LocatorFinding, ResidueClass, classify
from ..api.views import Residue
from ..engine import Engine
from ..model.runs import Cause, Run, RunState
from ..runs import archive, transitions
from ..system.tmux import FoundPane
from . import descriptions, discarding, pruning

_MOST_AT_START_UP = 200


class _Disk(NamedTuple):
    locators: dict[Path, Locator | None]
    artifacts: list[inventory.Found]
    worktrees: list[inventory.Found]


def _read_disk(home: Home) -> _Disk:
    read: dict[Path, Locator | None] = {}
    for file, regular in inventory.locators(home):
        with suppress(FileNotFoundError):
            read[file] = locators.read(file) if regular else None
    return _Disk(read, inventory.artifacts(home), inventory.worktrees(home))


async def survey(engine: Engine) -> list[Residue]:
    # A run that closes meanwhile takes its files with it, so those open before are spared too.
    before = dict(engine.store.open_runs)
    panes = None
    with suppress(HeelerError):
        panes = await engine.tmux.panes()
    disk = await asyncio.to_thread(_read_disk, engine.home)
    store, home = engine.store, engine.home
    found: list[Residue | None] = []
    for run in store.open_runs.values():
        file = archive.locator_path(home, run)
        locator = (
            _finding(home, file, disk.locators[file], run) if file in disk.locators else "absent"
        )
        found.append(_of_run(engine, run, locator, file, panes is not None))
    own = {archive.locator_path(home, run) for run in (before | store.open_runs).values()}
    artifacts = {spool.run_of(file): file for file, regular in disk.artifacts if regular}
    strays = {file: locator for file, locator in disk.locators.items() if file not in own}
    for file, locator in strays.items():
        run = store.runs.get(name := spool.run_of(file))
        finding = _finding(home, file, locator, run)
        if run:
            found.append(_of_run(engine, run, finding, file, True))
        else:
            facts = Facts(None, locator=finding, artifact=name in artifacts)
            found.append(
                descriptions.stray(name, classify(facts), file, locator, artifacts.get(name))
            )
    told = {spool.run_of(file) for file in strays} | store.runs.keys()
    for file, regular in disk.artifacts:
        if not regular:
            found.append(descriptions.stray(spool.run_of(file), ResidueClass.MALFORMED, file))
        elif (name := spool.run_of(file)) not in told:
            kind = classify(Facts(None, artifact=file.suffix == ".md"))
            found.append(descriptions.stray(name, kind, file, artifact=file))
    runs = [*before.values(), *store.open_runs.values()]
    found += _unaccounted(
        engine, runs, [each for each in strays.values() if each], disk, panes or []
    )
    return [residue for residue in found if residue]


def _finding(home: Home, file: Path, locator: Locator | None, run: Run | None) -> LocatorFinding:
    if not locator:
        return "malformed"
    in_place = file == locators.path(home, locator.owner, locator.run)
    return (
        "agrees" if in_place and (not run or locator == archive.locator(home, run)) else "differs"
    )


def _of_run(
    engine: Engine, run: Run, locator: LocatorFinding, file: Path, tmux_answers: bool
) -> Residue | None:
    parent = engine.store.parents.get(run.owner)
    match run.state:
        case RunState.STOPPING | RunState.LOST | RunState.RETAINED | RunState.CLOSED:
            standing = run.state.value
        case _:
            standing = "live"
    owner = parent and ("alive" if parent.held else "gone")
    facts = Facts(standing, owner, locator, tmux_answers=tmux_answers)
    kind = classify(facts)
    return descriptions.of_run(engine, run, kind, facts, file) if kind else None


def _unaccounted(
    engine: Engine, runs: list[Run], strays: list[Locator], disk: _Disk, panes: list[FoundPane]
) -> list[Residue | None]:
    """Worktrees and panes that no run or step has, and that no locator has spoken for."""
    store = engine.store
    theirs = {step.workspace.path: step for step in store.all_steps() if step.workspace}
    known = {path for path, step in theirs.items() if not step.status.satisfied}
    known |= {path for plan in store.plans.values() for path in plan.worktrees}
    known |= {each.worktree for each in (*runs, *strays)}
    tags = {"", *(each.tag for each in (*runs, *strays))}
    unknown = ResidueClass.UNKNOWN
    return [
        *(
            descriptions.of_step(engine, theirs[str(path)], path)
            if str(path) in theirs
            else descriptions.stray(path.name, unknown, path, worktree=True)
            for path, _ in disk.worktrees
            if str(path) not in known and path.exists()
        ),
        *(
            descriptions.of_step(engine, step, Path(path))
            for path, step in theirs.items()
            if step.on_host and path not in known
        ),
        *(descriptions.pane(engine.home, pane) for pane in panes if pane.tag not in tags),
        *map(descriptions.damaged, notices.read(engine.home)),
    ]


async def at_start_up(engine: Engine) -> None:
    """Finish the clean-ups that can discard nothing, and journal what is left."""
    store = engine.store
    with suppress(HeelerError, OSError):
        await discarding.finish(engine)
        await pruning.finish(engine)
        cleanable = [each.run for each in await survey(engine) if each.kind.may_be_cleaned]
        # The rest are the worktrees of steps that have no run.
        for run_id in [name for name in cleanable if name in store.runs][:_MOST_AT_START_UP]:
            found = store.runs[run_id]
            # A worktree that was kept may be in use by now, so only a person tries that again.
            broken_off = any(kept.kind in ("artifact", "processes") for kept in found.retained)
            if found.state is RunState.CLOSED:
                archive.drop_locator(engine.home, found)
            elif found.state is RunState.RETAINED and broken_off:
                transitions.stop(store, found, found.cause or Cause.FINISHED)
        await engine.rest()
        left = Counter(each.kind.value for each in await survey(engine))
        del left[ResidueClass.LIVE_OWNER]
        if left:
            store.note("supervisor.residue", **left)
