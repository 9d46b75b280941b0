"""Operations that adopt or fork a conversation."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ... import text
from ...agents import catalog
from ...api import operations, views
from ...model.runs import Original, Run, RunState
from ...model.workspaces import Copy, Workspace
from ...runs import adoption, transitions
from ...system.git import repository, status
from ...system.git.command import Git
from ...workspaces import borrowing, forks, own_work
from ...workspaces.origin import Origin
from .. import lookup, placement
from ..calls import Call
from ..placement import Placement
from . import runs

_MOVED = (
    "This conversation has been forked. You now work in {new}, which is a copy of {old} with its "
    "commits and uncommitted files. Work only in the copy, and leave the original as it is."
)
_NO_STEP = " You no longer work on a plan's step, so just answer when you have finished."
_SECONDS_TO_END = 10


class _Source(NamedTuple):
    """What is forked."""

    name: str
    agent: str
    repo: str
    workspace: Workspace
    conversation: Original | None
    run: Run | None = None


async def adopt(call: Call, asked: operations.Adopt) -> views.Conversations:
    engine, origin = call.engine, await call.origin()
    if asked.id is None:
        return await _listing(call, origin)
    settings = engine.reload_settings()
    task = runs.checked_task(asked.task, settings.limits.prompt_bytes)
    found = await _named(call, origin, asked.id, "conversation")
    adoption.check_free(call.store, found)
    had = found.conversation
    choice = catalog.choose(settings, call.environment, asked.profile, had.agent, asked.model)
    there = await Origin.of(call.git(had.folder))
    place = Placement(origin.repo, await borrowing.folder(there, origin))
    name = runs.name_for(asked.name, had.title, had.agent)
    adoption.check_free(call.store, found)  # Another call may have been quicker.
    new = runs.NewRun(transitions.new_id(call.store.runs), name, choice, place, task)
    adopts = Original(conversation=had.id, transcript=str(had.transcript))
    run = await runs.begin(call, new._replace(adopts=adopts), asked.wait, asked.timeout)
    return views.Conversations(conversations=[_view(found, run.id)], adopted=run)


async def _listing(call: Call, origin: Origin) -> views.Conversations:
    everything = await adoption.conversations(call.engine, origin)
    theirs, listed = adoption.runs_by_conversation(call.store), []
    for found in everything:
        if not (run := theirs.get(found.conversation.id)):
            listed.append(_view(found, None))
        elif run.adopted:
            found = found._replace(open=found.open or not run.state.at_rest)
            listed.append(_view(found, run.id if run.id in call.store.open_runs else None))
    return views.Conversations(conversations=listed)


def _view(found: adoption.Found, run: str | None) -> views.ConversationView:
    had = found.conversation
    return views.ConversationView(
        id=had.id,
        agent=had.agent,
        title=had.title,
        cwd=text.file_name(str(had.folder)),
        updated=had.updated,
        open=found.open,
        run=run,
    )


async def _named(call: Call, origin: Origin, name: str, what: str) -> adoption.Found:
    if found := adoption.named(await adoption.conversations(call.engine, origin), name):
        return found
    raise BadInput(
        f"unknown_{what.split()[0]}",
        f"There is no {what} `{name}` in {origin.checkout}.",
        "`heeler adopt` lists the conversations, and `heeler status --all` the runs.",
    )


async def fork(call: Call, asked: operations.Fork) -> views.RunView:
    settings = call.engine.reload_settings()
    task = runs.checked_task(asked.task, settings.limits.prompt_bytes)
    source = await _source(call, asked.run)
    run, old = source.run, source.workspace
    # A chat has no sandbox, and its conversation is full of the original's paths.
    profile = asked.profile or (run.profile if run and run.access != "lead" else "worker")
    model = asked.model or (run and run.model)
    choice = catalog.choose(settings, call.environment, profile, source.agent, model)
    run_id = transitions.new_id(call.store.runs)
    name = runs.name_for(asked.name or f"{source.name[:90]}-fork", "", "")
    place = await _place(call, source, f"{text.slug(name)}-{run_id}")
    forks_from = source.conversation if choice.agent.forks else None
    if forks_from:
        briefing = _MOVED.format(new=place.workspace.path, old=old.path)
        place = place._replace(briefing=briefing + _NO_STEP * bool(run and run.plan))
    elif choice.agent.reads_prose:
        why = f"Heeler cannot copy a conversation of `{source.agent}`"
        why = f"{source.name} has no stored conversation" if choice.agent.forks else why
        why = f"The conversation of {source.name} stays on {old.host}" if old.host else why
        place = place._replace(warnings=(*place.warnings, f"{why}, so the fork begins a new one."))
    new = runs.NewRun(run_id, name, choice, place, task, forks=forks_from)
    new = new._replace(sandbox=bool(run and run.sandbox))
    return await runs.begin(call, new, asked.wait, asked.timeout)


async def _source(call: Call, name: str) -> _Source:
    store = call.store
    try:
        run = store.latest(lookup.run(call, name))
    except BadInput as error:
        if call.by_agent or error.code != "unknown_run" or "/" in name:
            raise
        if not (run := adoption.runs_by_conversation(store).get(name)):
            return await _conversation(call, name)
    # A worktree that is being removed would be copied with half its files.
    run_id = run.id
    await store.within(_SECONDS_TO_END, lambda: store.runs[run_id].state is not RunState.STOPPING)
    run = store.runs[run_id]
    stored = run.transcript and Path(run.transcript).is_file()
    original = Original(conversation=run.conversation, transcript=run.transcript or "")
    conversation = original if stored else None if run.discarded else run.original
    return _Source(run.name, run.agent, run.repo, run.workspace, conversation, run)


async def _conversation(call: Call, name: str) -> _Source:
    origin = await call.origin()
    had = (await _named(call, origin, name, "run or conversation")).conversation
    folder = next(each for each in (had.folder, *had.folder.parents) if each.is_dir())
    original = Original(conversation=had.id, transcript=str(had.transcript))
    called = runs.name_for(None, had.title, had.agent)
    return _Source(
        called, had.agent, origin.repo, Workspace(kind="dir", path=str(folder)), original
    )


async def _place(call: Call, source: _Source, slug: str) -> Placement:
    old, run = source.workspace, source.run
    there = await Origin.of(call.git(source.repo if old.host else old.path))
    present = there.in_repository and there.repo == source.repo
    present = present and not (old.host or old.kind == "scratch")
    present = present and (not old.branch or Path(there.checkout) == Path(old.path).resolve())
    # The fork's `copy` files and its landing need a checkout that outlasts the original.
    lasting = old.checkout if old.checkout and Path(old.checkout).is_dir() else source.repo
    origin = there if present and not old.branch else await Origin.of(call.git(lasting))
    head, warnings = await origin.base_commit(None), []
    if old.copy:  # It is a fork itself, and has not had its files yet.
        copy = old.copy
    elif present:
        copy = await forks.take(there.git.at(there.checkout))
        if operation := await status.unfinished_operation(there.git):
            warnings.append(f"The fork has the files of an unfinished {operation}, but is in none.")
    elif run and run.is_away and (drafted := await forks.from_host(call.engine, origin.git, old)):
        copy = drafted
    else:
        copy = await _as_it_ended(origin.git, run, head)
        if not old.branch:
            warnings.append(f"{old.path} is not a working tree, so no files were copied from it.")
    step = run and call.store.step_of(run)
    base = next(reversed(call.store.bases(step)), None) if step else old.base
    base = base or origin.branch
    # So that the original's commits count as the fork's work too, in its diff and its landing.
    start = base and await repository.fork_point(origin.git, base, [copy.head])
    workspace = await placement.new_worktree(call, origin, slug, start or old.start or copy.head)
    workspace = replace(workspace, base=base, copy=copy, foreign=old.foreign, wary=old.wary)
    warnings += [placement.STRANGERS_CODE] * old.foreign
    return Placement(origin.repo, workspace, warnings=tuple(warnings))


async def _as_it_ended(git: Git, run: Run | None, head: str) -> Copy:
    """A worktree goes only when all its work is committed."""
    if not (run and run.workspace.branch):
        return await forks.of_commit(git, head)
    tip = run.tip or await own_work.last_commit(git, run) or run.workspace.start
    if not (tip and await repository.resolve(git, tip)):
        raise Refused("work_gone", f"git no longer has the commits of {run.id}.")
    return await forks.of_commit(git, tip)
