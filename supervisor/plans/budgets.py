"""Holds steps back while a budget of theirs is spent, and lets them go on once it is not."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ..agents import catalog
from ..config import Config
from ..engine import budgets
from ..engine.store import Store
from ..model.plans import Defaults
from ..model.steps import FIRST, HUMAN, BlockKind, Step, StepSpec, StepStatus
from ..runs import affording
from . import messages, transitions

GO_ON = (
    "Your turn was interrupted because a budget was spent, and now there is room again. A command "
    "may have been cut short. Look at how things stand, and go on without doing anything twice."
)


def reason_for(status: StepStatus, spent: budgets.Standing) -> str:
    return f"It waits. {spent.reason}" if status is StepStatus.READY else spent.reason


def holds_back(store: Store, step: Step) -> bool:
    """For a step that could start. It stays ready, but the gater passes it over."""
    if step.spec.candidates or not (spent := budgets.holding_step(store, step)):
        return False
    reason = reason_for(step.status, spent)
    store.put_step(replace(step, over_budget="queue", reason=reason), "step.waits", reason=reason)
    return True


def blocks(store: Store, step: Step, *, in_review: bool) -> bool:
    """Block a working step that would go on spending. Its checks cost nothing, and may finish."""
    if step.holder or not (in_review or _needs_a_run(store, step)):
        return False
    if not (spent := budgets.holding_step(store, step)):
        return False
    transitions.move(
        store,
        replace(step, review=replace(step.review, awaits=None)),
        StepStatus.BLOCKED,
        block_kind=BlockKind.NEEDS_INPUT,
        over_budget=step.phase,
        reason=spent.reason,
    )
    return True


def _needs_a_run(store: Store, step: Step) -> bool:
    if step.phase == "preparing":
        return not step.spec.candidates
    run = store.runs[step.run] if step.run and step.phase == "running" else None
    # A host stops a run by itself if that spends its budget while the link is down.
    at_work = run and (run.state.live or (run.remote and run.halt))
    return bool(run and at_work and (step.spec.kind != "run" or run.usage))


def held(store: Store) -> Iterator[Step]:
    for graph in store.graphs.values():
        among = (*graph.having(StepStatus.BLOCKED), *graph.having(StepStatus.READY))
        yield from (step for step in among if step.over_budget)


def lift(store: Store) -> list[Step]:
    """Let each step go on from where it was, unless some budget of its is still spent."""
    freed = [step for step in held(store) if not budgets.holding_step(store, step)]
    with store.transaction():
        for step in (store.step(each.address) for each in freed):
            if step.over_budget == "verifying":
                transitions.move(store, step, StepStatus.WORKING, phase="verifying")
            elif step.over_budget == "running" and step.spec.kind != "run":
                transitions.requeue(store, step, resumes=True)
                to, summary = step.address, "The budget allows you to go on."
                messages.post(
                    store, step.plan, messages.HEELER, to, GO_ON, about=to, summary=summary
                )
            elif step.over_budget:
                transitions.requeue(store, step)
    return freed


def check_priced(
    config: Config,
    steps: Sequence[StepSpec],
    defaults: Defaults,
    environment: Mapping[str, str],
    *,
    in_dollars: bool,
) -> None:
    """`in_dollars` says that their plan has such a budget, or is under one."""
    capped = {step.name for step in steps if step.budget and step.budget.usd}
    every = in_dollars or config.limits.usd_per_day
    seen: set[tuple[str, str | None, str | None]] = set()
    for step in (s for s in steps if every or capped & {s.name, s.candidate_of}):
        for choice in {*_choices(config, step, defaults)} - seen:
            seen.add(choice)
            name, agent, model = choice
            profile = config.profile(name)
            if agent := agent or profile.agent or catalog.default(config, environment):
                model = model or catalog.settings_for(profile, agent).model
                affording.check_priced(config, agent, model, f"The step `{step.name}`")


def _choices(
    config: Config, step: StepSpec, defaults: Defaults
) -> Iterator[tuple[str, str | None, str | None]]:
    """The profile, agent and model of its author, its reviewer or judge, and their fallbacks."""
    own: list[str] = []
    if step.kind in ("prompt", "goal"):
        own.append(step.profile or "worker")
        yield own[0], step.agent, step.model
    if reader := step.review or (step.pick not in (HUMAN, FIRST) and step.pick):
        own.append(reader)
        author = step.agent if step.agent != "shell" else None
        if agent := config.profile(reader).agent or defaults.agent or author:
            yield reader, agent, None
    for name in own:
        for other in (each for each in config.profile(name).fallback if each not in own):
            own.append(other)
            yield other, None, None
