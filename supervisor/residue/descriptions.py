"""Says of each residue why it is there, what shows that, and what to do."""

import shlex
from pathlib import Path

from ...recovery.home import Home
from ...recovery.locators import Locator
from ...recovery.notices import Notice
from ...recovery.residue import Facts, ResidueClass
from ..api.views import Residue
from ..engine import Engine
from ..model.runs import Run
from ..model.steps import Step
from ..runs import archive
from ..runs.signals import PANE_GONE
from ..system.tmux import FoundPane
from ..text import listed
from . import advice

_LOCATOR = {
    "absent": "its locator is missing",
    "agrees": "its locator agrees",
    "differs": "its locator differs",
    "malformed": "its locator cannot be read",
}
_STRAY = {
    ResidueClass.MALFORMED: "It is not a plain file in Heeler's format, so it was not used.",
    ResidueClass.MISMATCHED: "The locator disagrees with the journal, or with its own path.",
    ResidueClass.ARTIFACT_ONLY: "The journal has no run for this artifact.",
    ResidueClass.UNKNOWN: "The journal knows nothing of it.",
}


def _text(path: Path) -> str:
    return listed([str(path)])


def _by_hand(path: Path) -> str:
    return f"Heeler leaves it alone. Look at it: ls -ld {shlex.quote(_text(path))}"


def of_run(engine: Engine, run: Run, kind: ResidueClass, facts: Facts, locator: Path) -> Residue:
    action, command = advice.for_run(engine, run)
    match kind:
        case ResidueClass.LIVE_OWNER:
            reason, command = "Its owner is alive, and looks after it.", f"heeler status {run.id}"
        case ResidueClass.ORPHANED:
            reason = "Its owner has gone. It is cleaned up once its turn is over."
            action, command = "recover", f"heeler recover {run.id}"
        case ResidueClass.LOST:
            why = run.reason or PANE_GONE
            reason = f"{why[0].upper()}{why[1:]}. Its work is where it was."
        case ResidueClass.RETAINED:
            reason = " ".join(f"Kept its {k.kind}, because {k.reason}." for k in run.retained)
        case ResidueClass.STALE_LOCATOR:
            reason = "The run is closed, and only its locator is left."
            action, command = "recover", f"heeler recover {run.id}"
        case ResidueClass.UNKNOWN:
            reason, command = "tmux does not answer, so nothing is concluded.", "heeler doctor"
        case _:
            reason, action, command = _STRAY[kind], None, _by_hand(locator)
    evidence = [f"the journal has it {run.state}", f"{_LOCATOR[facts.locator]}: {_text(locator)}"]
    evidence += [f"its owner, {run.owner}, is {facts.owner}"] if facts.owner else []
    evidence += [f"turn {run.turn} has no result"] if run.turn_open else []
    evidence += [f"kept: {run.shown(kept.path)}" for kept in run.retained if kept.path]
    return Residue(
        run=run.id,
        kind=kind,
        reason=reason,
        next=command or f"heeler recover {run.id}",
        action=action,
        evidence=tuple(evidence),
        name=run.name,
        owner=run.owner,
        repo=run.repo,
        step=run.step and f"{run.plan}/{run.step}",
        worktree=run.worktree and run.shown(run.worktree),
        artifact=str(archive.artifact_path(engine.home, run)),
    )


def of_step(engine: Engine, step: Step, worktree: Path) -> Residue | None:
    """The worktree of a step that is over, and has no open run."""
    abandoned = engine.store.plans[step.plan].abandoned
    if not (why := step.kept or (abandoned and "its plan was abandoned")):
        return None
    again = shlex.join(["heeler", "recover", step.address])
    if run := engine.store.runs.get(step.run or ""):
        worktree = Path(run.shown(str(worktree)))
    return Residue(
        run=step.address,
        kind=ResidueClass.RETAINED,
        reason=f"Kept its worktree, because {why}.",
        next=f"Commit or move what you want to keep, then: {again}",
        action="recover",
        evidence=(f"the journal has its step {step.status}", f"kept: {_text(worktree)}"),
        repo=step.repo,
        step=step.address,
        worktree=_text(worktree),
    )


def stray(
    name: str,
    kind: ResidueClass | None,
    path: Path,
    locator: Locator | None = None,
    artifact: Path | None = None,
    *,
    worktree: bool = False,
) -> Residue | None:
    """Something on disk of which the journal has no run."""
    if not kind:
        return None
    folder = _text(path) if worktree else locator and locator.worktree
    evidence = ["no run in the journal has it", f"found: {_text(path)}"]
    evidence += [f"it names the worktree {folder}"] if folder and not worktree else []
    return Residue(
        run=_text(Path(name)),
        kind=kind,
        reason=_STRAY[kind],
        next=_by_hand(path),
        evidence=tuple(evidence),
        owner=locator and locator.owner,
        repo=locator and locator.repo,
        worktree=folder,
        artifact=artifact and _text(artifact),
    )


def pane(home: Home, found: FoundPane) -> Residue:
    look = shlex.join(["tmux", "-S", str(home.tmux_socket), "attach", "-t", found.id])
    return Residue(
        run=found.id,
        kind=ResidueClass.UNKNOWN,
        reason="No open run in the journal has this pane.",
        next=f"Heeler leaves it alone. Look at it: {look}",
        evidence=(f"pane {found.id} has process {found.pid}",),
    )


def damaged(notice: Notice) -> Residue:
    return Residue(
        run=notice.file.name,
        kind=ResidueClass.UNKNOWN,
        reason=notice.text,
        next=notice.next,
        evidence=(f"found: {notice.file}",),
    )
