"""Operations that sum up what was spent, and set budgets."""

from msgspec.structs import replace

from ....recovery.errors import BadInput
from ... import text
from ...api import operations, views
from ...engine import budgets
from ...model.plans import Plan
from ...model.runs import Run
from ...model.spending import MOST_TOKENS, MOST_USD, Budget, Payer, Spend
from ...model.steps import Step
from ...plans import budgets as step_budgets
from ...runs import affording
from ...spending import reconcile, sums, warnings
from .. import lookup
from ..calls import Call


async def usage(call: Call, asked: operations.ShowUsage) -> views.UsageView:
    since = None if asked.since is None else sums.moment(asked.since)
    repo = await call.repo() if asked.here else None
    found = sums.grouped(call.store.ledger, asked.by, since, repo)
    rows = [
        views.UsageRow(name=name, tokens=spent.tokens, usd=spent.usd, partial=spent.partial)
        for name, spent in found.items()
    ]
    return views.UsageView(total=sum(found.values(), Spend()), rows=rows, by=asked.by, since=since)


def given(usd: float | None, tokens: int | None, prefix: str = "--") -> Budget | None:
    """The budget in a command's options."""
    if usd is not None and not 0 < usd <= MOST_USD:
        raise BadInput("usage", f"{prefix}usd needs an amount above 0, not {usd:g}.")
    if tokens is not None and not 0 < tokens <= MOST_TOKENS:
        raise BadInput("usage", f"{prefix}tokens needs a number from 1 to {MOST_TOKENS:,}.")
    return Budget(usd=usd, tokens=tokens) if usd or tokens else None


async def budget(call: Call, asked: operations.SetBudget) -> views.BudgetView:
    engine, store, wanted = call.engine, call.store, given(asked.usd, asked.tokens)
    engine.reload_settings()
    payers = _payers(call, record := _named(call, asked.of))
    own, continued = payers[0], []
    if wanted:
        if wanted.usd:
            _check_priced(call, own)
        had = budgets.budget_of(store, own) or Budget()
        wanted = Budget(usd=wanted.usd or had.usd, tokens=wanted.tokens or had.tokens)
        with store.transaction():
            _put(call, record, wanted)
            warnings.revise(store)
            continued = [step.address for step in step_budgets.lift(store)]
            reconcile.enforce(engine)
        halted = (run for run in store.open_runs.values() if run.halt and not run.plan)
        continued += [run.id for run in halted if not budgets.holding_run(store, run)]
    spent = (each for each in budgets.standings(store, payers) if each.used >= 1)
    return views.BudgetView(
        kind=own.kind,
        name=own.name,
        budget=budgets.budget_of(store, own),
        usage=store.ledger.of(own),
        continued=tuple(continued),
        warnings=tuple(f"{each.reason} To go on: {each.next}" for each in spent),
    )


def _named(call: Call, name: str) -> Plan | Step | Run:
    """A step's run stands for its step, which outlasts it."""
    store = call.store
    if name in store.plans:
        return store.plans[name]
    if lookup.is_address(call, name):
        return lookup.step(call, name)
    try:
        run = store.latest(lookup.run(call, name))
    except BadInput as error:
        if error.code != "unknown_run":
            raise
        known = [*store.plans, *store.open_runs, *(run.name for run in store.open_runs.values())]
        raise BadInput(
            "unknown_name",
            f"There is no plan, step or run `{name}`.{text.nearest(name, known)}",
            "Name a step as PLAN/STEP. `heeler plan list` and `heeler status` show what there is.",
        ) from None
    return store.step_served_by(run) or run


def _payers(call: Call, record: Plan | Step | Run) -> tuple[Payer, ...]:
    ledger = call.store.ledger
    if isinstance(record, Plan):
        return ledger.payers_of_plan(record)
    if isinstance(record, Step):
        return ledger.payers_of_step(record)
    return ledger.payers_of_run(record)


def _put(call: Call, record: Plan | Step | Run, budget: Budget) -> None:
    store, detail = call.store, {"usd": budget.usd, "tokens": budget.tokens}
    if isinstance(record, Plan):
        store.put_plan(replace(record, budget=budget), "plan.budget", **detail)
    elif isinstance(record, Run):
        store.put_budget(record, budget)
    elif record.spec.started_by_gater or record.spec.candidates:
        spec = replace(record.spec, budget=budget)
        store.put_step(replace(record, spec=spec), "step.budget", **detail)
    else:
        what = f"`{record.address}` is a `{record.spec.kind}` step"
        raise BadInput("usage", f"{what}, which starts no agent and so has no budget.")


def _check_priced(call: Call, payer: Payer) -> None:
    """Of every run and step that may yet spend under it."""
    store, settings = call.store, call.engine.settings
    for run in store.open_runs.values():
        if (run.state.live or run.halt) and payer in store.ledger.payers_of_run(run):
            affording.check_priced(settings, run.agent, run.model, f"The run `{run.name}`")
    for name, graph in store.graphs.items():
        unfinished = (step for step in graph.steps.values() if not step.status.satisfied)
        specs = [step.spec for step in unfinished if payer in store.ledger.payers_of_step(step)]
        defaults = store.plans[name].defaults
        step_budgets.check_priced(settings, specs, defaults, call.environment, in_dollars=True)
