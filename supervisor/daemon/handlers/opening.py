"""Operations that let the operator into some work: `open`, and the cockpit's shell."""

import shlex
import shutil
from pathlib import Path

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError
from ... import environments, text
from ...agents import catalog
from ...api import operations, views
from ...engine import waiting
from ...model.runs import OPERATOR, Opening, Run, RunState
from ...model.workspaces import Workspace
from ...review import places
from ...review.places import Folder, Merge
from ...runs import cleanup, transitions
from ...runs.environment import tied
from ...system import processes
from ...workspaces import preparation, repo_config
from ...workspaces.origin import Origin
from .. import lookup, permissions
from ..calls import Call
from ..run_views import run_view
from . import visiting
from .runs import check_room, halt, launched

_PROFILE = "worker"
# What ties the caller to another repository or workspace. Its terminal stays its own.
_ELSEWHERE = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("HEELER_PORT", "HEELER_PLAN", "HEELER_STEP", "HEELER_ARCHETYPE"),
}


async def enter(call: Call, asked: operations.Enter) -> views.Entered:
    call.engine.reload_settings()
    name, place = await _place(call, asked, on_hosts=True)
    if isinstance(place, Folder) and place.workspace.host:
        if visit := await visiting.prepare(call, place):
            return await _on_a_host(call, asked, name, place, visit)
        name, place = await _place(call, asked, on_hosts=False)
    shell = call.environment.get("SHELL")
    if asked.tile and shell and not shutil.which(shell, path=call.environment.get("PATH")):
        raise HeelerError("no_shell", f"Cannot run $SHELL, which is {shell}.")
    if isinstance(place, Merge):
        run, warnings = await _in_a_merge(call, asked, name, place), place.warnings
        place = Folder(run.repo, run.workspace, profile=run.profile)
    else:
        run, warnings = await _in_its_folder(call, asked, name, place) if asked.tile else None, ()
    conflicts = run.opening.conflicts if run and run.opening else ()
    if conflicts:
        files = text.listed([*conflicts])
        warnings += (f"Its commits conflict in {files}. The merge has stopped there.",)
    opened = views.Opened(
        path=place.workspace.path,
        port=place.workspace.port,
        run=run and run.id,
        conflicts=conflicts,
        warnings=warnings,
    )
    own = {name: value for name, value in call.environment.items() if name not in _ELSEWHERE}
    profile = call.engine.settings.profile(place.profile).env if place.profile else {}
    environment = tied(call.engine, own | profile, place.workspace, place.step)
    return views.Entered(opened=opened, environment=environments.pack(environment))


async def _on_a_host(
    call: Call, asked: operations.Enter, name: str, folder: Folder, visit: views.Visit
) -> views.Entered:
    """Its tile is a pane of this machine, in which ssh runs, since the port must be here."""
    run = None
    if asked.tile:
        ssh = visiting.tile_command(call, visit, editor=asked.editor)
        opening = Opening(of=f"{name} on {visit.host.name}", host=folder.workspace, ssh=ssh)
        here = Workspace(kind="dir", path=folder.repo)
        run = await _start(call, transitions.new_id(call.store.runs), folder.repo, here, opening)
        await visiting.forwarded(call, visit, run.id)
    port = visit.forward[0] if visit.forward else visit.port
    moved = f"Its port on {visit.host.name}, {visit.port}, is taken here. Use localhost:{port}."
    opened = views.Opened(
        path=visit.folder,
        port=port,
        host=visit.host.name,
        run=run and run.id,
        warnings=(moved,) if port != visit.port else (),
    )
    return views.Entered(opened=opened, environment=b"", visit=visit)


async def _place(
    call: Call, asked: operations.Enter, *, on_hosts: bool
) -> tuple[str, Folder | Merge]:
    store, git, name = call.store, call.git(), asked.work
    if name is None:
        here = Workspace(kind="dir", path=str(call.cwd))
        return call.cwd.name, Folder(await call.repo(), here)
    if name in store.plans and name not in store.runs:
        permissions.check_coordinates(call, plan := store.plans[name])
        return name, places.of_plan(store, plan, await call.repo())
    if lookup.is_address(call, name):
        permissions.check_coordinates(call, lookup.step(call, name))
        await waiting.until(
            call.engine,
            lambda: lookup.step(call, name).phase != "preparing",
            f"{name} is still being prepared",
            None,
        )
        near, step = await call.repo(), lookup.step(call, name)
        return name, await places.of_step(
            store, git, step, near, on_hosts=on_hosts, in_place=asked.in_place
        )
    run_id = store.latest(_run(call, name)).id

    def settled() -> bool:
        run = store.runs[run_id]
        if cleanup.awaits_verdict(run, store.step_of(run)):
            return True
        return run.state.at_rest or (run.state is not RunState.STOPPING and bool(run.pane))

    await waiting.until(call.engine, settled, f"{run_id} is still starting or stopping", None)
    run = store.runs[run_id]
    return run.name, await places.of_run(store, git, run, on_hosts=on_hosts)


def _run(call: Call, name: str) -> Run:
    try:
        return lookup.run(call, name)
    except BadInput as error:
        if error.code != "unknown_run" or call.parent:
            raise
        known = [*call.store.plans, *(run.name for run in call.store.open_runs.values())]
        raise BadInput(
            error.code,
            f"There is no run or plan `{name}`.{text.nearest(name, known)}",
            "`heeler status --all` and `heeler plan list --all` list them. A step is PLAN/STEP.",
        ) from None


async def _in_a_merge(call: Call, asked: operations.Enter, name: str, merge: Merge) -> Run:
    home = call.engine.home
    if (files := await places.conflicts(call.git(), merge)) and asked.refuse_conflicts:
        raise HeelerError(
            "conflict",
            f"The commits of {name} conflict in {text.listed(files)}, so nothing was run.",
            f"To look at the conflict: heeler open {shlex.quote(asked.work or name)}",
        )
    visitor = processes.identify(asked.pid) if asked.pid else None
    opening = Opening(
        of=name, commits=merge.commits, visitor=visitor, editor=asked.editor and asked.tile
    )
    # A command gets the commits alone, whatever has been done to them in an earlier opening.
    if not asked.pid and (run := _already_open(call, opening)):
        if opening.editor:
            return await _in_its_folder(call, asked, name, Folder(run.repo, run.workspace))
        return run
    repo_config.trusted(home, merge.repo, merge.checkout)
    if low := preparation.shortage(home, merge.repo):
        raise low
    group = await (await Origin.of(call.git(merge.repo))).group_for_runs()
    run_id = transitions.new_id(call.store.runs)
    slug = f"open-{text.slug(name)}-{run_id}"
    place = preparation.worktree(home, merge.repo, merge.checkout, group, slug, merge.commits[0])
    place = replace(place, base=merge.base, sandboxed=merge.sandbox)
    return await _start(call, run_id, merge.repo, place, opening)


def _already_open(call: Call, wanted: Opening) -> Run | None:
    for run in call.store.open_runs.values():
        had = run.opening if run.state.live and run.pane else None
        if had and (had.of, had.commits, had.visitor) == (wanted.of, wanted.commits, None):
            return run
    return None


async def _in_its_folder(call: Call, asked: operations.Enter, name: str, folder: Folder) -> Run:
    if not Path(folder.workspace.path).is_dir():
        raise HeelerError("no_folder", f"{folder.workspace.path} is not a folder.")
    opening = Opening(of=name, host=folder.workspace, editor=asked.editor)
    place = Workspace(kind="dir", path=folder.workspace.path)
    return await _start(call, transitions.new_id(call.store.runs), folder.repo, place, opening)


async def _start(call: Call, run_id: str, repo: str, place: Workspace, opening: Opening) -> Run:
    store, settings = call.store, call.engine.settings
    shell = catalog.named(settings, "shell")
    # The shell is the operator's own.
    profile = replace(settings.profile(_PROFILE), sandbox=False)
    check_room(call, 1)
    with store.transaction():
        environments.keep(call.engine.home, run_id, call.environment)
        run = transitions.create(
            store,
            run_id,
            name=f"open {opening.of}"[:100],
            choice=catalog.Choice(_PROFILE, profile, shell, None),
            owner=OPERATOR,
            repo=repo,
            workspace=place,
            environment=run_id,
            task="",
        )
        store.put_run(replace(run, opening=opening), None)
    run = await launched(call, run_id)
    if not Path(run.workspace.path).is_dir():
        raise HeelerError("not_started", f"{run.id} ended before it could be used.", run.reason)
    return run


async def leave(call: Call, asked: operations.Leave) -> views.Left:
    if not ((run := call.store.runs.get(asked.run)) and run.opening):
        raise BadInput("unknown_run", f"`open` has started no run `{asked.run}`.")
    await halt(call, run, discard=False)
    run = call.store.runs[run.id]
    committed = run.tip not in (None, run.workspace.start)
    return views.Left(run=run_view(call.engine, run), committed=committed)
