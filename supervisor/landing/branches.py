"""Finds and deletes Heeler's branches whose work has landed."""

from collections.abc import Collection, Iterator

from ...recovery.errors import HeelerError
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Landing
from ..plans import subplans
from ..system.git import history, repository, worktrees
from ..system.git.command import Git, in_batches
from ..text import listed
from ..workspaces import preparation
from . import squashes

_OURS = "heeler/"
_DELETING = ("update-ref", "--stdin")


async def tips(git: Git) -> dict[str, str]:
    """Of all Heeler's branches, by name."""
    listing = ("for-each-ref", "--format=%(refname:strip=2) %(objectname)", f"refs/heads/{_OURS}")
    words = await git.words(*listing)
    return dict(zip(words[::2], words[1::2], strict=True))


async def arrived(store: Store, git: Git, repo: str, commits: Collection[str]) -> set[str]:
    """Those of the commits that have landed, in any of the branches that work lands in."""
    proposals = [each for each in _landings(store, repo) if each.url]
    heads = {each.commit for each in proposals if not each.merged}
    found = await squashes.contained(git, await _bases(store, git, repo), {*commits, *heads})
    # A pull request's head may be a squash itself, or join work that no single branch has.
    merged = {c for each in proposals if each.merged or each.commit in found for c in each.work}
    if rest := await history.existing(git, [*{*commits} - found]) if merged else []:
        lacking = await history.missing(git, rest, await history.existing(git, [*merged]))
        found |= {*rest} - {*lacking}
    return (found | merged) & {*commits}


async def landed(engine: Engine, git: Git, repo: str) -> dict[str, str]:
    """The branches that may go, each with its tip."""
    spared = await _spared(engine, git, repo)
    unneeded = {name: tip for name, tip in (await tips(git)).items() if name not in spared}
    there = await arrived(engine.store, git, repo, {*unneeded.values()})
    return {name: tip for name, tip in unneeded.items() if tip in there}


async def delete(engine: Engine, git: Git, repo: str, branches: dict[str, str]) -> dict[str, str]:
    """Returns those that it deleted. One that has moved or come into use meanwhile stays."""
    deleted, failures = {}, []
    for some in in_batches([*branches]):
        spared = await _spared(engine, git, repo)
        groups = [{name: branches[name] for name in some if name not in spared}]
        for group in filter(None, groups):
            orders = (f"delete refs/heads/{name} {tip}" for name, tip in group.items())
            if not (done := await git.fed(orders).attempt(*_DELETING)).code:
                with engine.store.transaction():
                    for name, tip in group.items():
                        engine.store.note("branch.deleted", repo=repo, branch=name, commit=tip)
                deleted |= group
            elif len(group) > 1:
                # git deletes all or none, and one must not keep the others.
                groups += ({name: tip} for name, tip in group.items())
            else:
                [(name, tip)] = group.items()
                if await repository.resolve(git, f"refs/heads/{name}") == tip:
                    failures.append(
                        f"{name} was not deleted: {git.failure(_DELETING, done).message}"
                    )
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


def _landings(store: Store, repo: str) -> Iterator[Landing]:
    landers = (*store.plans.values(), *store.runs.values())
    return (landing for each in landers for landing in each.landings if landing.repo == repo)


def _started_from(store: Store, repo: str) -> Iterator[str | None]:
    yield from (run.workspace.base for run in store.runs.values() if run.repo == repo)
    for plan in store.plans.values():
        yield plan.base if plan.repo == repo else plan.bases.get(repo)


async def _spared(engine: Engine, git: Git, repo: str) -> set[str | None]:
    """What is checked out or was lent, and what an open run or an unfinished plan needs."""
    store = engine.store
    spared: set[str | None] = {*await worktrees.in_use(git)}
    for run in (run for run in store.open_runs.values() if run.repo == repo):
        spared |= {run.workspace.branch, run.workspace.base}
    lent = (run for run in store.runs.values() if run.repo == repo and run.workspace.borrowed)
    spared |= {run.workspace.branch or run.workspace.checked_out for run in lent}
    for plan in store.plans.values():
        if all(store.graphs[each.name].finished for each in subplans.lineage(store, plan)):
            continue
        spared.add(plan.base if plan.repo == repo else plan.bases.get(repo))
        steps = (step for step in store.graphs[plan.name].steps.values() if step.repo == repo)
        spared |= {preparation.branch_name(plan.slug, step.slug) for step in steps}
    return spared
