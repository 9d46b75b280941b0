"""Operations that land work, compare a plan with git, and clear landed branches."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ....recovery.errors import BadInput, HeelerError, Refused, TimedOut
from ...api import operations, views
from ...landing import branches, land, mending, plan_check, work
from ...landing.pull_requests import Options
from ...landing.work import Work
from ...model.plans import Defaults, Plan
from ...model.pull_requests import Following
from ...model.runs import Landing, Run
from ...plans import mends
from ...pull_requests import pushes, records
from ...system.git import repository
from .. import calls, lookup, permissions
from ..calls import Call
from ..plan_views import plan_view
from ..run_views import pull_request_view, run_view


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
            now, was = choose(), {each.repo: each.commits for each in chosen.works}
            # With --partial, other steps may well finish while the checks run.
            stands = all({*its} <= {*now.allowed.get(repo, ())} for repo, its in was.items())
            if not (stands if asked.partial else was == {e.repo: e.commits for e in now.works}):
                raise Refused("plan_changed", f"`{name}` has changed meanwhile.", "Land again.")

        chosen = choose()
        return await _land(call, asked, store.plans[name], chosen, check)

    return await _as_asked(call, asked, store.plans[name], attempt)


async def land_run(call: Call, asked: operations.Land) -> views.Landed:
    store = call.store
    run = store.latest(lookup.run(call, asked.run))

    message = asked.commit
    call.check_size("The message", (message or "").encode())
    if message is not None and not message.strip():
        raise BadInput("usage", "The message for --commit is empty.")

    async def attempt() -> views.Landed:
        def check() -> None:
            call.check_open()
            # Stopping it records the commit that is landing, and discarding it an earlier one.
            if store.runs[run.id].tip not in (before.tip, *chosen.works[0].commits):
                raise Refused("run_changed", f"{run.id} has changed meanwhile.", "Land again.")

        before = store.runs[run.id]
        chosen = await work.of_run(call.engine, call.git(run.repo), before, asked.into, message)
        return await _land(call, asked, store.runs[run.id], chosen, check)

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
    if (asked.profile or asked.agent) and not (asked.mend or asked.follow):
        why = "--profile and --agent choose who mends, so they need --mend or --follow."
        raise BadInput("usage", why)
    if (asked.draft or asked.follow) and not asked.pr:
        raise BadInput("usage", "--draft and --follow are for a pull request, so they need --pr.")
    if asked.no_verify and call.caller.is_agent:
        raise Refused(
            "operator_only",
            "Only the operator may land work without testing it, and this comes from an agent.",
            "Land it with its checks, or ask the operator.",
        )
    with suppress(HeelerError):
        call.engine.reload_settings()
    who, verify = Defaults(profile=asked.profile, agent=asked.agent), not asked.no_verify
    if asked.follow and who != Defaults():
        mends.mender(call.engine, None, who, (), call.environment)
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


async def _land(
    call: Call,
    asked: operations.PlanLand | operations.Land,
    subject: Plan | Run,
    chosen: work.Choice,
    check: Callable[[], None],
) -> views.Landed:
    store, run = call.store, subject if isinstance(subject, Run) else None
    closed = {each.url for each in subject.pull_requests if not each.open}
    follow = Following(squash=asked.squash, profile=asked.profile, agent=asked.agent)

    def keep(landed: Work, landing: Landing) -> None:
        if landing.url and not landing.merged and (owner := records.current(store, subject)):
            wanted = follow if asked.follow else None
            pushes.keep(call.engine, owner, landed, landing, call.environment, asked.draft, wanted)

    def record(landed: Work, landing: Landing) -> None:
        if owner := records.current(store, subject):
            with store.transaction():
                records.add_landing(store, owner, landing)
                keep(landed, landing)

    landing = land.Lander(
        engine=call.engine,
        environment=call.environment,
        cwd=call.cwd,
        squash=asked.squash,
        pr=Options(asked.draft, run, closed) if asked.pr else None,
        message=asked.message and asked.message.strip(),
        by_agent=call.caller.is_agent,
        check=check,
        record=record,
        verify=not asked.no_verify,
        mending=asked.mend,
        tell=call.tell,
    )
    await landing.land(chosen.works)
    # A landing that adds nothing is not recorded, and may still ask for following.
    for each in landing.landings:
        keep(next(landed for landed in chosen.works if landed.repo == each.repo), each)
    owner = records.current(store, subject)
    return views.Landed(
        name=run.id if run else subject.name,
        pull_request=pull_request_view(owner) if owner and asked.pr else None,
        landings=tuple(landing.landings),
        changed=landing.changed,
        verdict=_verdict(landing.landings) if landing.changed else None,
        evidence=tuple(each for found in landing.evidence.values() for each in found),
        left=chosen.left,
        warnings=(*chosen.warnings, *landing.warnings),
    )


def _verdict(landings: list[Landing]) -> views.LandingVerdict:
    return "tested" if all(each.tested for each in landings) else "untested"


async def unfollow_plan(call: Call, asked: operations.PlanUnfollow) -> views.PlanView:
    permissions.check_coordinates(call, plan := _plan(call, asked.plan))
    pushes.unfollow(call.engine, plan)
    return plan_view(call.store, call.store.plans[plan.name])


async def unfollow_run(call: Call, asked: operations.Unfollow) -> views.RunView:
    run = call.store.latest(lookup.run(call, asked.run))
    pushes.unfollow(call.engine, run)
    return run_view(call.engine, call.store.runs[run.id])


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
