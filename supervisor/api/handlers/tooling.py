"""The names that a shell may complete."""

from collections.abc import Iterator
from itertools import islice

from ...agents import catalog
from .. import lookup, operations
from ..calls import Call, handles

_MOST = 500


@handles(operations.Names)
async def names(call: Call, asked: operations.Names) -> dict[str, str]:
    known = _known(call, asked, await call.repo())
    matching = (pair for pair in known if pair[0].startswith(asked.beginning))
    found: dict[str, str] = {}
    for name, state in islice(matching, _MOST):
        found.setdefault(name, state)
    return found


def _known(call: Call, asked: operations.Names, repo: str) -> Iterator[tuple[str, str]]:
    """Newest first. What is closed, or in another repository, waits for its first letter."""
    store, begun = call.store, bool(asked.beginning)
    plans = [plan.name for plan in reversed(store.plans.values()) if begun or plan.repo == repo]
    match asked.of:
        case "profiles":
            yield from ((name, p.access) for name, p in call.engine.settings.profiles.items())
        case "agents":
            yield from ((name, "") for name in catalog.agents(call.engine.settings))
        case "plans":
            yield from ((name, "") for name in plans)
        case "steps":
            steps = (step for name in plans for step in store.graphs[name].steps.values())
            yield from ((step.address, step.status) for step in steps)
        case "runs":
            for run in reversed([*lookup.visible_runs(call).values()]):
                if begun or (run.id in store.open_runs and run.repo == repo):
                    yield f"{run.plan}/{run.step}" if run.step else run.name, run.state
                if begun:
                    yield run.id, f"{run.name}, {run.state}"
