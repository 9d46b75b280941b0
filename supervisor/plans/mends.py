"""Adds a mend to a plan: an ordinary step that makes its finished work whole."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from ...recovery.errors import BadInput
from .. import text
from ..agents import catalog
from ..engine import Engine
from ..engine.store import Store
from ..model.hosts import Host, Machine
from ..model.plans import Defaults, Plan, PlanSpec
from ..model.steps import Step, StepSpec, StepStatus
from . import creation, flow, hosting, prompts, subplans

_RETRIES = 2
_STEPS_SHOWN, _TASK_SHOWN = 12, 6000


class Purpose(NamedTuple):
    title: str
    opening: str
    """How its prompt begins."""


JOINING = Purpose(
    "Make the merged work whole",
    "Several pieces of work were each finished on their own, and do not yet work together. "
    "Your worktree has them merged. Make the smallest change that mends what is wrong and "
    "keeps what each piece was meant to do. Do not weaken a test or a check to make it pass.",
)


class Mend(NamedTuple):
    cause: str
    """What is wrong, as Markdown for its prompt. Output in it must be fenced."""
    repo: str
    involved: Sequence[Step] = ()
    """Their tasks and handoffs go into its prompt."""
    brings: tuple[str, ...] = ()
    """Commits to merge besides the plan's, such as the base's tip."""
    verify: tuple[str, ...] = ()
    needs: tuple[str, ...] | None = None
    """By default, the last of the plan's finished steps."""
    purpose: Purpose = JOINING
    only_for: str | None = None
    """The branch whose commits it brings, if that is not the base."""
    sandbox: bool = False
    """It is sandboxed anyway if any step of its plan is."""


def mender(
    engine: Engine,
    plan: Plan | None,
    asked: Defaults,
    involved: Sequence[Step],
    environment: Mapping[str, str],
) -> Defaults:
    """Who is asked for, else the plan's choice, else that of a step that is involved."""
    steps = (step.spec for step in involved if step.spec.kind in ("prompt", "goal"))
    theirs = (Defaults(profile=s.profile, agent=s.agent, model=s.model) for s in steps)
    choices = [asked, *([plan.defaults] if plan else []), *theirs]
    chosen = next((each for each in choices if each.profile or each.agent), Defaults())
    chosen = replace(chosen, profile=chosen.profile or "worker")
    _first_able(engine, chosen, [None, *engine.settings.hosts], environment)
    return chosen


def _first_able(
    engine: Engine, who: Defaults, hosts: Sequence[str | None], environment: Mapping[str, str]
) -> str | None:
    """Of these machines. None is this one, which must be among them."""
    faults: dict[str | None, BadInput] = {}
    for host in dict.fromkeys(hosts):
        machine: Machine = _as_last_seen(engine.store, host) if host else environment
        try:
            found = catalog.choose(engine.settings, machine, who.profile or "", who.agent, None)
        except BadInput as fault:
            faults[host] = fault
            continue
        if not found.agent.reads_prose:
            raise BadInput(
                "no_mender",
                f"`{found.agent.name}` runs scripts, and a mend needs an agent that reads a task.",
                "Name one with --agent.",
            )
        return host
    raise faults[None]


def _as_last_seen(store: Store, name: str) -> Host:
    """One that has not answered this supervisor yet is known by the agents that have run there."""
    if (host := store.hosts.get(name)) and host.version:
        return host
    agents = {run.agent for run in store.runs.values() if run.workspace.host == name}
    return Host(name=name, agents=tuple(agents))


def _hosts(engine: Engine, plan: Plan, mend: Mend, steps: Sequence[Step]) -> list[str | None]:
    """Where it may work, the best first. No host gets it that has had none of the work."""
    store = engine.store
    lone = [run.workspace for run in store.runs.values() if run.origin == plan.mends]
    involved = [*lone, *filter(None, (step.workspace for step in mend.involved))]
    others = filter(None, (step.workspace for step in steps if step.repo == mend.repo))
    used = (each.host for each in (*involved, *others) if each.branch and not each.given_up)
    away = [host for host in used if host in engine.settings.hosts]
    if involved and all(each.host for each in involved):
        return [*(host for host in away if not store.silent_since(host)), None, *away]
    return [None, *away]


def add(
    engine: Engine, plan: Plan, mend: Mend, who: Defaults, environment: Mapping[str, str]
) -> Step:
    """Where the plan has a gate, the mend gets one of its own. `who` comes from `mender`."""
    store, graph = engine.store, engine.store.graphs[plan.name]
    subplans.check_open(store, plan)
    steps = [s for each in subplans.family(store, plan) for s in store.graphs[each.name].ordered()]
    name = text.unique("mend", graph.steps.__contains__)
    there = next((step for step in steps if step.repo == mend.repo != plan.repo), None)
    project = there and (there.spec.project or store.plans[there.plan].checkout)
    specs = [
        StepSpec(
            name=name,
            kind="prompt",
            text=_task(mend, engine.settings.limits.prompt_bytes),
            title=mend.purpose.title,
            needs=flow.last_finished(graph) if mend.needs is None else mend.needs,
            verify=mend.verify,
            retries=_RETRIES,
            on_conflict="resolve",
            project=project,
            sandbox=mend.sandbox or any(step.spec.sandbox for step in steps) or None,
            profile=who.profile,
            agent=who.agent,
            model=who.model,
        )
    ]
    # A profile's own `host` counts first, as it does for any step.
    if hosting.why_local(engine.settings, specs[0]):
        _first_able(engine, who, [None], environment)
    elif not engine.settings.profile(who.profile or "worker").host:
        host = _first_able(engine, who, _hosts(engine, plan, mend, steps), environment)
        specs[0] = replace(specs[0], host=host)
    if any(step.spec.needs_a_person and step.status is not StepStatus.DROPPED for step in steps):
        gate = text.unique(f"approve-{name}", graph.steps.__contains__)
        specs.append(StepSpec(name=gate, kind="gate", needs=(name,)))
    sites: creation.Sites = {
        None: creation.Site(plan.repo, plan.checkout, plan.base, plan.base_commit)
    }
    if there and project:
        base = next(iter(store.bases(there)), None)
        sites[project] = creation.Site(mend.repo, project, base, there.base)
    with creation.kept_environment(engine, environment) as key, store.transaction():
        creation.add(engine, plan, PlanSpec(name=plan.name, steps=tuple(specs)), sites, key)
        step = replace(graph.steps[name], mend=True, brings=mend.brings, only_for=mend.only_for)
        return store.put_step(step, "step.mend", involved=[s.address for s in mend.involved])


def unfinished(store: Store, plan: Plan) -> list[Step]:
    """Its mends that are not over, and the gates of its mends that are not approved."""
    graph = store.graphs[plan.name]
    mends = [step for step in graph.ordered() if step.mend]
    after = (graph.steps[name] for step in mends for name in graph.dependents(step.name))
    gates = (step for step in after if step.spec.kind == "gate")
    return [step for step in (*mends, *gates) if not step.status.satisfied]


def _task(mend: Mend, most_bytes: int) -> str:
    parts = [mend.purpose.opening, "## What is wrong", mend.cause]
    for step in mend.involved[:_STEPS_SHOWN]:
        kind = "script" if step.spec.kind == "run" else "task"
        parts += [f"## The {kind} of {step.address}", fenced(step.spec.text[:_TASK_SHOWN])]
        parts.append(prompts.handoff(step))
    return "\n\n".join(parts).encode()[:most_bytes].decode(errors="ignore")
