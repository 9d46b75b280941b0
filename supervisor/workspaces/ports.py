"""Gives each workspace a TCP port that no other live run has, for its `HEELER_PORT`."""

import random
import socket
import sys
from collections.abc import Container
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ..engine.store import Store
from ..model.steps import Step, StepStatus
from ..model.workspaces import Workspace

# Below those that the system hands to outgoing connections, which could take one meanwhile.
_PORTS = range(20_000, 30_000)


def assigned(store: Store, workspace: Workspace, step: Step | None) -> Workspace:
    """It keeps the port that it has if it can, since its set-up may have written that down."""
    own = (step.plan, step.name) if step else None
    runs = [run for run in store.open_runs.values() if (run.plan, run.step) != own]
    working = (each for graph in store.graphs.values() for each in graph.having(StepStatus.WORKING))
    taken = {run.workspace.port for run in runs if run.state.live}
    taken |= {s.workspace.port for s in working if s.workspace and (s.plan, s.name) != own}
    if workspace.port and workspace.port not in taken:
        return workspace
    taken |= {run.workspace.port for run in runs}
    return replace(workspace, port=spare(taken))


def is_free(port: int) -> bool:
    try:
        with socket.socket() as probe:
            probe.bind(("", port))
    except OSError:
        return False
    return True


def spare(taken: Container[int | None] = ()) -> int | None:
    first = random.randrange(len(_PORTS))
    others = (port for port in chain(_PORTS[first:], _PORTS[:first]) if port not in taken)
    return next(filter(is_free, others), None)


def is_served(port: int) -> bool:
    """Unlike `is_free`, this cannot get in the way of a program that is about to listen."""
    with socket.socket() as probe:
        probe.settimeout(0.1)
        return probe.connect_ex(("127.0.0.1", port)) == 0


def network() -> str:
    """It is the same for two processes that share a loopback."""
    if sys.platform != "linux":
        return socket.gethostname()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {Path('/proc/self/ns/net').readlink()}"
