"""Gives a host up: nothing waits for it any more, and its steps are tried again elsewhere."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.errors import BadInput
from ..engine import Engine
from ..model.steps import Review, Step, StepStatus
from ..runs import giving_up, hosts
from . import hosting, messages, places, retries, transitions


class GivenUp(NamedTuple):
    runs: list[str]
    retried: list[str]


def give_up(engine: Engine, host: str, environment: Mapping[str, str]) -> GivenUp:
    store = engine.store
    runs = [run for run in store.open_runs.values() if run.workspace.host == host]
    runs = [run for run in runs if not run.workspace.given_up]
    every = [step.address for graph in store.graphs.values() for step in graph.steps.values()]
    retried = []
    with store.transaction():
        store.note("host.given_up", host=host)
        for run in runs:
            giving_up.give_up(store, run)
        for step in map(store.step, every):
            if step.host == host:
                retried += [step.address] * _displace(engine, step, host, environment)
            elif not step.status.satisfied and _might_go_to(engine, step, host):
                store.put_step(
                    replace(step, shuns=(*step.shuns, host)), "step.displaced", host=host
                )
    return GivenUp([run.id for run in runs], retried)


def _might_go_to(engine: Engine, step: Step, host: str) -> bool:
    if host not in step.shuns and (step.displaced or not step.workspace):
        with suppress(BadInput):
            return host in hosts.meant(engine.settings, hosting.wanted(engine.settings, step.spec))
    return False


def _displace(engine: Engine, step: Step, host: str, environment: Mapping[str, str]) -> bool:
    """It keeps its branch, with the commits that had come home. Returns whether it is retried."""
    store, why = engine.store, f"Its host, {host}, was given up."
    assert step.workspace
    here = places.workspace_for(engine, store.plans[step.plan], step)
    workspace = replace(step.workspace, host=None, path=here.path)
    step = replace(step, workspace=workspace, displaced=True, on_host=False, kept=None)
    step = replace(step, shuns=(*step.shuns, host), review=Review())
    step = store.put_step(step, "step.displaced", host=host)
    if not (step.status is StepStatus.WORKING or step.interrupted):
        return False
    step = transitions.logged(store, step, messages.HEELER, why)
    lost = f"{why} Of that attempt, only the commits on your branch are here."
    retries.retry(engine, replace(step, reason=lost), environment, keep_environment=True)
    return True
