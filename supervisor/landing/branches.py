"""Finds and deletes Heeler's branches whose work has landed."""

from collections.abc import Iterator

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Landing
from ..plans import subplans
from ..system.git import history, merging, repository, worktrees
from ..system.git.command import Git
from ..text import listed
from ..workspaces import preparation
from . import squashes

_OURS = "heeler/"


async def landed(engine: Engine, git: Git, repo: str) -> dict[str, str]:
    """Those that may go, each with its tip."""
    listing = ("for-each-ref", "--format=%(refname:strip=2) %(objectname)", f"refs/heads/{_OURS}")
    words = await git.words(*listing)
    tips = dict(zip(words[::2], words[1::2], strict=True))
    # The latest work first, since it vouches for all that it contains.
    candidates = [*await merging.independent(git, [*tips.values()]), *tips.values()]
    had: list[str] = []
    for tip in (bases := await _bases(engine.store, git, repo)):
        had += [tip, *await squashes.squashed_into(git, tip, [*dict.fromkeys(candidates)])]
    # A pull request's head may be a squash itself, or join work that no single branch has.
    for proposal in (each for each in _landings(engine.store, repo) if each.url):
        if not await _outstanding(git, bases, proposal.commit):
            had += await history.existing(git, proposal.work)
    unlanded = set(await history.missing(git, [*tips.values()], had))
    spared = await _spared(engine, git, repo)
    return {name: tip for name, tip in tips.items() if tip not in unlanded and name not in spared}


async def delete(engine: Engine, git: Git, repo: str, branches: dict[str, str]) -> dict[str, str]:
    """Returns those that it deleted. One that has moved or come into use meanwhile stays."""
    deleted, failures = {}, []
    for name, tip in branches.items():
        if name in await _spared(engine, git, repo):
            continue
        deleting = ("update-ref", "-d", f"refs/heads/{name}", tip)
        if not (done := await git.attempt(*deleting)).code:
            engine.store.note("branch.deleted", repo=repo, branch=name, commit=tip)
            deleted[name] = tip
        elif await repository.resolve(git, f"refs/heads/{name}") == tip:
            failures.append(f"{name} was not deleted: {git.failure(deleting, done).message}")
    if failures:
        others = [f"These were deleted: {listed([*deleted])}."] if deleted else []
        raise HeelerError("git", "\n".join([*failures, *others]), "Mend that, and try again.")
    return deleted


async def _bases(store: Store, git: Git, repo: str) -> set[str]:
    """The tips of the branches that work lands in, here and as last fetched."""
    names = {await repository.current_branch(git), *_started_from(store, repo)}
    names |= {landing.into for landing in _landings(store, repo)}
    own = [name for name in names if name and not name.startswith(_OURS)]
    refs = [ref for name in own for ref in (f"refs/heads/{name}", f"{name}@{{upstream}}")]
    found = [await repository.resolve(git, ref) for ref in [*refs, "refs/remotes/origin/HEAD"]]
    return {tip for tip in found if tip}


async def _outstanding(git: Git, bases: set[str], head: str) -> bool:
    if await history.existing(git, [head]):
        for tip in bases:
            had = [tip, *await squashes.squashed_into(git, tip, [head])]
            if not await history.missing(git, [head], had):
                return False
    return True


def _landings(store: Store, repo: str) -> Iterator[Landing]:
    landers = (*store.plans.values(), *store.runs.values())
    return (landing for each in landers for landing in each.landings if landing.repo == repo)


def _started_from(store: Store, repo: str) -> Iterator[str | None]:
    yield from (run.workspace.base for run in store.runs.values() if run.repo == repo)
    for plan in store.plans.values():
        yield plan.base if plan.repo == repo else plan.bases.get(repo)


async def _spared(engine: Engine, git: Git, repo: str) -> set[str | None]:
    """What is checked out, and what an open run or an unfinished plan needs."""
    store = engine.store
    spared: set[str | None] = {*await worktrees.in_use(git)}
    for run in (run for run in store.open_runs.values() if run.repo == repo):
        spared |= {run.workspace.branch, run.workspace.base}
    for plan in store.plans.values():
        if all(store.graphs[each.name].finished for each in subplans.lineage(store, plan)):
            continue
        spared.add(plan.base if plan.repo == repo else plan.bases.get(repo))
        steps = (step for step in store.graphs[plan.name].steps.values() if step.repo == repo)
        spared |= {preparation.branch_name(plan.slug, step.slug) for step in steps}
    return spared
