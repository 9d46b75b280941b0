"""Forgets each caller's environment, which holds secrets, once no work needs it."""

from collections.abc import Iterable

from .. import environments
from ..alerts import notifier
from ..engine import Engine
from ..landing import together
from ..plans.reconcile import leaves_a_workspace


def forget_unneeded(engine: Engine, in_use: Iterable[str]) -> None:
    """`in_use` are the keys that no plan or run names."""
    store = engine.store
    unfinished = (
        graph
        for name, graph in store.graphs.items()
        if not graph.finished or together.is_due(store, store.plans[name])
    )
    needed = {step.environment for graph in unfinished for step in graph.steps.values()}
    needed |= {plan.refreshing for plan in store.plans.values() if plan.refreshing}
    needed |= {*in_use, notifier.ENVIRONMENT}
    # Cleaning up after a plan's last steps still takes git.
    needed |= {run.environment for run in store.open_runs.values() if not run.state.at_rest}
    kept = environments.kept(engine.home) - needed
    ended = (step for step in store.all_steps() if step.environment in kept)
    needed |= {s.environment for s in ended if leaves_a_workspace(store, s)}
    environments.forget_all_but(engine.home, needed | store.open_runs.keys())
