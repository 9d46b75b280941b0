"""What is kept of a run on disk: its locator, its artifact and its last screen."""

import os.path
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...recovery import artifacts, locators
from ...recovery.home import Home
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Run


def artifact_path(home: Home, run: Run) -> Path:
    return artifacts.path(home, run.owner, run.id)


def shown_artifacts(home: Home, parent_run: str) -> Path:
    """What a sandboxed parent has in place of all artifacts. It goes with that sandbox."""
    return home.live_sandboxes / parent_run / "artifacts"


def locator_path(home: Home, run: Run) -> Path:
    return locators.path(home, run.owner, run.id)


def locator(home: Home, run: Run) -> locators.Locator:
    return locators.Locator(
        run=run.id,
        owner=run.owner,
        repo=run.repo,
        worktree=run.worktree,
        branch=run.workspace.branch,
        artifact=str(artifact_path(home, run)),
        tag=run.tag,
    )


def locator_agrees(home: Home, run: Run) -> bool:
    """Nothing at its place contradicts the journal."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return locators.read(locator_path(home, run)) == locator(home, run)
    return True


def drop_locator(home: Home, run: Run) -> None:
    """One that somebody changed stays, to be reported."""
    if locator_agrees(home, run):
        with suppress(FileNotFoundError, NotADirectoryError):
            locator_path(home, run).unlink()


def keep_locator(home: Home, run: Run) -> None:
    """Write it if it is missing. One that somebody changed is left as it is."""
    file = locator_path(home, run)
    if not (file.exists() or file.is_symlink()):
        locators.write(home, locator(home, run))


def write_artifact(engine: Engine, run: Run, *, renamed: bool = False) -> Run:
    """Bring the artifact up to date, if it lacks a result or is missing."""
    file = artifact_path(engine.home, run)
    if run.archived == run.results and os.path.lexists(file) and not renamed:
        return run
    facts = {
        "Name": run.name,
        "Agent": run.agent,
        "Profile": run.profile,
        "Owner": run.owner,
        "Step": run.step and f"{run.plan}/{run.step}",
        "Repository": run.repo,
        "Worktree": run.worktree,
        "Branch": run.workspace.branch,
    }
    store, top = engine.store, artifacts.heading(run.id, facts)
    if artifacts.can_append(file, top, run.archived_end):
        end = artifacts.append(file, run.archived_end, _sections(store, run, run.archived + 1))
    else:
        end = artifacts.write(file, top, _sections(store, run, 1))
    if (parent := store.parents.get(run.owner)) and parent.run:
        _show(file, shown_artifacts(engine.home, parent.run))
    archived = replace(run, archived=run.results, archived_end=end)
    event = "turn.archived" if run.archived < run.results else None
    return run if archived == run else store.put_run(archived, event, turn=run.results)


def _show(artifact: Path, shown: Path) -> None:
    """A running sandbox takes no new mount, so it gets a hard link."""
    link = shown / artifact.parent.name / artifact.name
    with suppress(OSError):  # Its parent has no sandbox.
        link.parent.mkdir(mode=0o700, exist_ok=True)
        if not (link.exists() and link.samefile(artifact)):
            link.unlink(missing_ok=True)
            link.hardlink_to(artifact)


def _sections(store: Store, run: Run, first: int) -> Iterator[artifacts.Section]:
    for number in range(first, run.turn + 1):
        turn, result = store.turn(run.id, number), store.results.get(run.id, number)
        yield artifacts.Section(number, turn.prompt, result.pieces, turn.outcome)


def has_transcript(run: Run) -> bool:
    """Here, or on its host."""
    return run.remote.remembers if run.remote else Path(run.transcript or "").is_file()


def last_screen_file(home: Home, run: Run) -> Path:
    return home.run_folder(run.id) / "screen"
