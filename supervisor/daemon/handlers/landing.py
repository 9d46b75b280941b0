"""Operations that land work, compare a plan with git, and accept a repository's set-up."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import asdict, replace

from ....recovery.errors import BadInput, HeelerError, Refused, TimedOut
from ...api import operations, views
from ...engine.store import Store
from ...landing import branches, land, mending, plan_check, work
from ...model.plans import Defaults, Plan
from ...model.runs import Landing, Run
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

    async def attempt() -> views.Landed:
        def check() -> None:
            if [each.commits for each in choose().works] != [each.commits for each in chosen.works]:
                raise Refused("plan_changed", f"`{name}` has changed meanwhile.", "Land again.")

        chosen = choose()
        return await _land(call, asked, name, chosen, check, partial(_record, store, name))

    return await _as_asked(call, asked, store.plans[name], attempt)


def _record(store: Store, name: str, landing: Landing) -> None:
    if plan := store.plans.get(name):
        landed = replace(plan, landings=(*plan.landings, landing))
        store.put_plan(landed, "plan.landed", **_detail(landing))


async def land_run(call: Call, asked: operations.Land) -> views.Landed:
    store = call.store
    run = store.latest(lookup.run(call, asked.run))

    def record(landing: Landing) -> None:
        landings = (*store.runs[run.id].landings, landing)
        landed = replace(store.runs[run.id], landings=landings)
        with store.transaction():
            store.put_run(landed, "run.landed", **_detail(landing))
            if (plan := work.mend_plan(store, run)) and store.graphs[plan.name].finished:
                _record(store, plan.name, landing)

    async def attempt() -> views.Landed:
        chosen = await work.of_run(call.engine, call.git(run.repo), store.runs[run.id], asked.into)
        return await _land(call, asked, run.id, chosen, call.check_open, record)

    return await _as_asked(call, asked, run, attempt)


async def _as_asked(
    call: Call,
    asked: operations.PlanLand | operations.Land,
    subject: Plan | Run,
    attempt: Callable[[], Awaitable[views.Landed]],
) -> views.Landed:
    """With mends if those were asked for, and within its time."""
    call.check_open()
    call.check_size("The message", (asked.message or "").encode())
    if asked.message is not None and not asked.message.strip():
        raise BadInput("usage", "The message is empty.")
    if (asked.profile or asked.agent) and not asked.mend:
        raise BadInput("usage", "--profile and --agent choose who mends, so they need --mend.")
    if asked.no_verify and call.caller.is_agent:
        raise Refused(
            "operator_only",
            "Only the operator may land work without testing it, and this comes from an agent.",
            "Land it with its checks, or ask the operator.",
        )
    with suppress(HeelerError):
        call.engine.reload_settings()
    who, verify = Defaults(profile=asked.profile, agent=asked.agent), not asked.no_verify
    mender = mending.Mending(call.engine, call.environment, subject, who, verify, call.tell)
    try:
        async with asyncio.timeout(asked.timeout):
            return await (mender.land(attempt) if asked.mend else attempt())
    except TimeoutError:
        raise TimedOut(
            "timeout",
            f"The landing was not over after {asked.timeout:g} s.",
            "Land again. A mend goes on meanwhile, and a check that has passed is not repeated.",
        ) from None


def _detail(landing: Landing) -> dict[str, object]:
    return {name: getattr(landing, name) for name in ("repo", "into", "commit", "url", "tested")}


async def _land(
    call: Call,
    asked: operations.PlanLand | operations.Land,
    name: str,
    chosen: work.Choice,
    check: Callable[[], None],
    record: Callable[[Landing], None],
) -> views.Landed:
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
        verify=not asked.no_verify,
        mending=asked.mend,
        tell=call.tell,
    )
    await landing.land(chosen.works)
    return views.Landed(
        name=name,
        landings=tuple(landing.landings),
        changed=landing.changed,
        verdict=_verdict(landing.landings) if landing.changed else None,
        evidence=tuple(landing.evidence),
        left=chosen.left,
        warnings=(*chosen.warnings, *landing.warnings),
    )


def _verdict(landings: list[Landing]) -> views.LandingVerdict:
    return "tested" if all(each.tested for each in landings) else "untested"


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
    return views.Trusted(file=str(found.file), verify=found.land.verify, **asdict(found.worktree))
