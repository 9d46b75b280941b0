"""The operator's and the launcher's operations on a lifecycle."""

import asyncio
import re
import secrets
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict, replace

from ....recovery.errors import BadInput, HeelerError, Refused, explain
from ... import text
from ...agents import catalog
from ...api import operations, tools, views
from ...api.declaration import Upload
from ...delegation import parents
from ...lifecycle import constraints, ledger, packfile, revisions, skills
from ...model.hosts import ANY, LOCAL
from ...model.lifecycle import GATE, STAGES, Constraints, Lifecycle, Revision
from ...model.plans import Plan, PlanSpec
from ...plans import creation, gater, stepfile, subplans
from ...system.git.status import uncommitted
from .. import lookup, permissions
from ..calls import Call
from ..plan_views import plan_view
from .stages import checked_commands, checked_text

_Start = operations.LifecycleStart | tools.LifecycleBegin
_WORKTREE_PATIENCE = 120


async def start(call: Call, asked: _Start) -> views.LifecycleView:
    engine, store = call.engine, call.store
    call.check_open()
    if permissions.own_step(call):
        raise Refused("not_a_launcher", "A step's agent cannot start a lifecycle.")
    settings, origin = engine.reload_settings(), await call.origin()
    goal = (asked.goal or "").strip()
    if resumed := _resumed(call, asked.id, goal, origin.repo):
        return resumed
    if not goal:
        raise BadInput("usage", "Say what is to be achieved: --goal TEXT.")
    call.check_size("The goal", goal.encode())
    if asked.id is not None and not stepfile.is_name(asked.id):
        raise BadInput("bad_name", stepfile.NAME_RULE)
    profiles, among = _profiles(call, asked), skills.folders(origin.checkout, call.environment)
    written = await asyncio.to_thread(packfile.load, engine.home, call.cwd, asked.pack)
    policy = await asyncio.to_thread(_constraints, asked, among)
    pack = await asyncio.to_thread(packfile.pinned, written, among)
    baseline = await origin.base_commit(None)
    if changed := await uncommitted(origin.git):
        raise Refused(
            "dirty_baseline",
            f"A lifecycle starts from a clean checkout, and these differ: {text.listed(changed)}.",
            "Commit them or put them aside.",
        )
    name = asked.id or "-".join(re.findall(r"\w+", goal.lower())[:4])[:40] or "lifecycle"
    cycle = Lifecycle(
        goal=goal,
        pack=pack,
        profiles=profiles,
        baseline=baseline,
        folder=str(engine.home.lifecycles / f"{text.slug(name)}-{secrets.token_hex(3)}"),
        constraints=policy,
        constraints_revision=1 if policy else None,
    )
    spec = PlanSpec(
        name=name, steps=revisions.first_steps(cycle, settings.limits.heartbeat_seconds)
    )
    # The stages share a worktree, and one of them writes the commands that another runs.
    by_profile = settings.sandbox.always or any(
        settings.profile(p).sandbox for p in profiles.values()
    )
    flagged = isinstance(asked, operations.LifecycleStart) and asked.sandbox
    spec = replace(spec, sandbox=flagged or by_profile or call.sandboxed)
    warnings = await origin.warnings()
    plan, sites = await creation.draft(engine, spec, origin, call.environment)
    if resumed := _resumed(call, asked.id, goal, origin.repo):
        return resumed
    with creation.kept_environment(engine, call.environment) as key, store.transaction():
        plan = replace(
            plan,
            name=asked.id or plan.name,
            base_commit=baseline,
            kind="lifecycle",
            lifecycle=cycle,
            coordinator=call.parent and parents.active(engine, call.parent).id,
        )
        store.put_plan(plan, "plan.created", repo=plan.repo, base=baseline)
        creation.add(engine, plan, spec, {None: sites[None]._replace(commit=baseline)}, key)
    return replace(_view(call, plan.name), warnings=warnings)


def _resumed(call: Call, name: str | None, goal: str, repo: str) -> views.LifecycleView | None:
    if not (plan := call.store.plans.get(name or "")):
        return None
    if not (plan.lifecycle and plan.repo == repo and goal in ("", plan.lifecycle.goal)):
        raise Refused(
            "name_taken",
            f"There is a plan `{name}` already, with another goal or in another repository.",
            "Choose another id.",
        )
    return _view(call, plan.name)


def _profiles(call: Call, asked: _Start) -> dict[str, str]:
    """`--profile` fills in the stages that `--profiles` leaves out."""
    given = asked.profiles or {}
    for stage in (stage for stage in given if stage not in STAGES):
        raise BadInput(
            "unknown_stage", f"There is no stage `{stage}`.{text.nearest(stage, STAGES)}"
        )
    rest = asked.profile or (None if given else "worker")
    profiles = {stage: given.get(stage, rest) for stage in STAGES}
    if lacking := [stage for stage, name in profiles.items() if not isinstance(name, str)]:
        raise BadInput(
            "incomplete_profiles",
            f"No profile is named for {', '.join(lacking)}.",
            "Name one for every stage, or add --profile for the rest.",
        )
    chosen = {stage: str(name) for stage, name in profiles.items()}
    for stage, name in chosen.items():
        if (host := call.engine.settings.profile(name).host) not in (None, LOCAL, ANY):
            raise BadInput(
                "not_remote",
                f"The profile `{name}` works on `{host}`, and a lifecycle's evidence is made here.",
                "Name a profile without `host`.",
            )
        choice = catalog.choose(call.engine.settings, call.environment, name, None, None)
        if not choice.agent.reads_prose:
            raise BadInput(
                "bad_profile", f"The profile `{name}` runs scripts, and a stage needs an agent."
            )
        if (
            stage == "implement"
            and choice.agent.announces_itself
            and choice.profile.access in ("read", "research")
        ):
            raise BadInput(
                "bad_profile", f"The profile `{name}` cannot write, so it cannot implement."
            )
    return chosen


def _constraints(asked: _Start, among: list[Path]) -> Constraints | None:
    skill, digest = asked.constraints_skill, asked.constraints_skill_digest
    given = asked.constraints
    if bool(skill) != bool(digest) or (skill and given):
        raise BadInput("usage", "Give constraints, or else a constraints skill and its digest.")
    if skill and digest:
        return constraints.of_skill(skill, digest, among)
    file = Upload("constraints", given.encode()) if isinstance(given, str) else given
    return file and constraints.read(file.name, file.data)


def _governed(call: Call, name: str) -> Plan:
    if not (plan := lookup.plan(call, name)).lifecycle:
        raise BadInput("not_a_lifecycle", f"`{name}` is no lifecycle.", "See `heeler plan status`.")
    return plan


def _plan_text(revision: Revision) -> str | None:
    """None too for one that was tampered with, which must not stand in the way of replacing it."""
    with suppress(Refused):
        return revision.plan and ledger.read_text(revision.plan)
    return None


def _view(call: Call, name: str) -> views.LifecycleView:
    store, cycle = call.store, ledger.of(call.store, name)
    revision = cycle.revision
    return views.LifecycleView(
        **asdict(replace(plan_view(store, store.plans[name]), verify=revision.commands)),
        pack=cycle.pack.name,
        baseline_commit=cycle.baseline,
        plan_revision=revision.number,
        plan_digest=revision.digest,
        policy_revision=cycle.policy_revision,
        constraints_digest=cycle.constraints_digest,
        approved=revision.approved,
        proposal=store.graphs[name].steps[GATE].spec.text or None,
        plan_text=_plan_text(revision),
        worktree=revision.worktree and revision.worktree.path,
        artifacts=cycle.folder,
        delivery=revision.delivery,
    )


async def status(call: Call, asked: operations.LifecycleStatus) -> views.LifecycleView:
    return _view(call, _governed(call, asked.plan).name)


async def approve(call: Call, asked: operations.LifecycleApprove) -> views.LifecycleView:
    store = call.store
    subplans.check_open(store, plan := _governed(call, asked.plan))
    call.engine.reload_settings()
    revisions.approve(call.engine, plan.name, asked.digest or "", call.environment)

    def has_its_worktree() -> bool:
        step = store.find_step(f"{plan.name}/implement")
        return not step or step.phase != "preparing"

    gater.open_gates(call.engine)
    await store.within(_WORKTREE_PATIENCE, has_its_worktree)
    return _view(call, _governed(call, plan.name).name)


async def replace_plan(call: Call, asked: operations.LifecycleReplacePlan) -> views.LifecycleView:
    subplans.check_open(call.store, plan := _governed(call, asked.plan))
    data = checked_text(call, asked.file)
    commands = checked_commands(asked.verify) or ledger.of(call.store, plan.name).revision.commands
    if not commands:
        raise BadInput("usage", "A plan needs at least one command that verifies it: --verify CMD.")
    revisions.replace_plan(call.engine, plan.name, data, commands, call.environment)
    return _view(call, plan.name)


async def replace_constraints(
    call: Call, asked: operations.LifecycleReplaceConstraints
) -> views.LifecycleView:
    subplans.check_open(call.store, plan := _governed(call, asked.plan))
    policy = constraints.read(asked.file.name, asked.file.data)
    revisions.replace_constraints(call.engine, plan.name, policy, call.environment)
    return _view(call, plan.name)


async def packs(call: Call, _: operations.LifecyclePacks) -> views.PackList:
    home = call.engine.home
    among = skills.folders((await call.origin()).checkout, call.environment)

    def view(name: str, file: Path) -> views.PackView:
        try:
            pack = packfile.load(home, call.cwd, name)
            faults = packfile.lookups(pack, among)[1]
        except (HeelerError, OSError) as error:
            return views.PackView(name=name, file=str(file), problems=[explain(error).message])
        stages = {stage: list(listed) for stage, listed in pack.stages.items()}
        return views.PackView(
            name=name,
            file=str(file),
            source=pack.source,
            source_revision=pack.source_revision,
            stages=stages,
            problems=faults,
        )

    return views.PackList(
        packs=[await asyncio.to_thread(view, *each) for each in packfile.known(home).items()]
    )
