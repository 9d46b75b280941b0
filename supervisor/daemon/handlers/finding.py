"""Operations that find runs and steps again: `search`, and `rename`."""

import os.path
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ....recovery.errors import BadInput
from ... import text
from ...api import operations, views
from ...model.runs import Run
from ...model.steps import Step
from ...review import search as searching
from ...runs import archive
from ...system.git import repository
from .. import lookup, permissions
from ..calls import Call
from ..run_views import run_view

_LONGEST_NAME = 100


async def search(call: Call, asked: operations.Search) -> views.Matches:
    query = (asked.text or "").replace("\0", " ").strip()
    if not (query or asked.file):
        raise BadInput("usage", "Give some words to look for, or --file.")
    if asked.limit < 1:
        raise BadInput("usage", "--limit must be 1 or more.")
    call.check_size("The query", query.encode(errors="replace"))
    place = await repository.locate(call.git())
    repo = place.repo if place and not asked.all else None
    own_runs = {*lookup.visible_runs(call)}
    plans = call.store.plans.values()
    own_plans = {p.name for p in plans if not call.parent or permissions.coordinates(call, p)}

    def wanted(work: Run | Step) -> bool:
        own = work.id in own_runs if isinstance(work, Run) else work.plan in own_plans
        return own and (bool(call.parent) or repo in (None, work.repo))

    found = []
    if asked.file:
        paths = await _from_the_root(call, asked.file)
        found = await searching.by_file(call.engine, call.git(), paths, wanted)
    if query:
        among = {searching.key_of(each.work) for each in found}
        found = await searching.by_text(
            call.engine,
            query,
            (lambda work: searching.key_of(work) in among) if asked.file else wanted,
            asked.limit + 1,
        )
    more = [f"Only the first {asked.limit} are shown. --limit shows more."]
    return views.Matches(
        matches=[*map(_match, found[: asked.limit])],
        warnings=tuple(more if found[asked.limit :] else ()),
    )


def _match(found: searching.Found) -> views.Match:
    work, run, excerpt = found
    if isinstance(work, Step):
        return views.Match(run=run, step=work.address, excerpt=excerpt, name=work.name)
    name = work.title if work.title and work.name == work.agent else work.name
    return views.Match(run=run, step=None, excerpt=excerpt, name=name)


async def _from_the_root(call: Call, path: str) -> list[str]:
    """A path is from the caller's folder or, as git prints them, from the root."""
    found = [] if os.path.isabs(path) else [os.path.normpath(path)]  # noqa: PTH117
    if (done := await call.git().attempt("rev-parse", "--show-toplevel")).code:
        return found
    root, whole = os.fsdecode(done.out).removesuffix("\n"), Path(os.path.normpath(call.cwd / path))
    whole = whole.parent.resolve() / whole.name
    if not whole.is_relative_to(root):
        raise BadInput("outside", f"{path} is not in the repository at {root}.")
    return [str(whole.relative_to(root)), *([] if os.path.lexists(whole) else found)]


async def rename(call: Call, asked: operations.Rename) -> views.RunView:
    store, name = call.store, text.one_line(asked.name)
    run = lookup.run(call, asked.run)
    if not 0 < len(name) <= _LONGEST_NAME:
        raise BadInput("bad_name", f"A name has 1 to {_LONGEST_NAME} characters.")
    others = (each for each in store.runs.values() if each.origin != run.origin)
    for other in others:
        if name == other.id or (name == other.name and other.id in store.open_runs):
            raise BadInput("name_taken", f"`{name}` already stands for the run {other.id}.")
    if store.find_step(name):
        raise BadInput("name_taken", f"`{name}` already stands for a step.")
    # Those that it has revived go by the same name.
    line = [each for each in store.runs.values() if each.origin == run.origin and each.name != name]
    with store.transaction():
        for each in line:
            store.put_run(replace(each, name=name), "run.renamed", name=name, was=each.name)
    for each in line:
        with suppress(OSError):  # Its next result has the artifact written again in any case.
            archive.write_artifact(call.engine, store.runs[each.id], renamed=True)
    return run_view(call.engine, store.runs[run.id])
