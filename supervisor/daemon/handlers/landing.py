"""Operations that land work, compare a plan with git, and accept a repository's set-up."""

from collections.abc import Callable

from msgspec.structs import asdict, replace

from ....recovery.errors import BadInput, Refused
from ...api import operations, views
from ...landing import branches, land, plan_check, work
from ...model.plans import Plan
from ...model.runs import Landing
from ...system.git import repository
from ...workspaces import repo_config
from .. import calls, lookup, permissions
from ..calls import Call


def _plan(call: Call, name: str | None) -> Plan:
    if plan := lookup.plan(call, name) if name else permissions.own_plan(call):
        return plan
    raise BadInput("no_plan", "Name a plan.", "`heeler plan list` lists them.")


async def land_plan(call: Call, asked: operations.PlanLand) -> views.Landed:
    store, name = call.store, _plan(call, asked.plan).name
    permissions.check_coordinates(call, store.plans[name])
    call.engine.check_rules(store.plans[name], "landed")

    def choose() -> work.Choice:
        plan, agent = lookup.plan(call, name), call.caller.is_agent
        return work.of_plan(store, plan, asked.into, partial=asked.partial, agent=agent)

    def check() -> None:
        if [each.commits for each in choose().works] != [each.commits for each in chosen.works]:
            raise Refused("plan_changed", f"`{name}` has changed meanwhile.", "Land again.")

    def record(landing: Landing) -> None:
        if plan := store.plans.get(name):
            landed = replace(plan, landings=(*plan.landings, landing))
            store.put_plan(landed, "plan.landed", **_detail(landing))

    chosen = choose()
    return await _land(call, asked, name, chosen, check, record)


async def land_run(call: Call, asked: operations.Land) -> views.Landed:
    store = call.store
    run = store.latest(lookup.run(call, asked.run))

    def record(landing: Landing) -> None:
        landings = (*store.runs[run.id].landings, landing)
        landed = replace(store.runs[run.id], landings=landings)
        store.put_run(landed, "run.landed", **_detail(landing))

    git = call.git(run.repo)
    chosen = await work.of_run(call.engine, git, run, asked.into)
    return await _land(call, asked, run.id, chosen, call.check_open, record)


def _detail(landing: Landing) -> dict[str, object]:
    return {name: getattr(landing, name) for name in ("repo", "into", "commit", "url")}


async def _land(
    call: Call,
    asked: operations.PlanLand | operations.Land,
    name: str,
    chosen: work.Choice,
    check: Callable[[], None],
    record: Callable[[Landing], None],
) -> views.Landed:
    call.check_open()
    call.check_size("The message", (asked.message or "").encode())
    if asked.message is not None and not asked.message.strip():
        raise BadInput("usage", "The message is empty.")
    landing = land.Lander(
        engine=call.engine,
        environment=call.environment,
        cwd=call.cwd,
        squash=asked.squash,
        pr=asked.pr,
        message=asked.message and asked.message.strip(),
        by_agent=call.caller.is_agent,
        check=check,
        record=record,
    )
    await landing.land(chosen.works)
    return views.Landed(
        name=name,
        landings=tuple(landing.landings),
        changed=landing.changed,
        left=chosen.left,
        warnings=(*chosen.warnings, *landing.warnings),
    )


async def check_plan(call: Call, asked: operations.PlanCheck) -> views.PlanChecked:
    plan = _plan(call, asked.plan)
    found = await plan_check.check(call.engine, plan, call.environment)

    def entry(address: str, commits: list[str]) -> views.StepCommits:
        return views.StepCommits(step=address.removeprefix(f"{plan.name}/"), commits=tuple(commits))

    return views.PlanChecked(
        plan=plan.name,
        checkable=found.checkable,
        closed_without_commits=[entry(address, []) for address in found.closed_without_commits],
        uncounted=[entry(*each) for each in found.uncounted.items()],
    )


async def clear_branches(call: Call, yes: bool) -> dict[str, str]:
    engine = call.engine
    if not (place := await repository.locate(git := call.git())):
        raise BadInput("no_repository", f"{call.cwd} is not in a git repository.")
    await engine.git_is_ours.wait()
    async with land.locks[place.repo]:
        if landed := await branches.landed(engine, git, place.repo):
            names = "".join(f"  {name}\n" for name in landed)
            calls.confirm(yes, f"These branches have landed:\n{names}This deletes them.")
        return await branches.delete(engine, git, place.repo, landed)


async def trust(call: Call, _: operations.Trust) -> views.Trusted:
    origin = await call.origin()
    if not (found := repo_config.read(origin.repo, origin.checkout)):
        raise BadInput("no_file", f"There is no {repo_config.NAME} in {origin.checkout}.")
    repo_config.trust(call.engine.home, found)
    call.store.note("repository.trusted", file=str(found.file), digest=found.digest)
    return views.Trusted(file=str(found.file), **asdict(found.worktree))
