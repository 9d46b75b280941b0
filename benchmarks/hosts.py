"""What distance costs a step, how well a plan fills its hosts, and what they cost at home."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from support.heeler import Heeler
from support.hosts import Box, connect

from .rig import cpu_percent, scratch_heeler
from .rows import Row, milliseconds
from .steps import chain

_ROUND_TRIP = 0.05
_SAMPLES = 12
_HOSTS, _PLACES = 8, 5
_STEPS, _SLEEP = 200, 14


def remote_step() -> Iterator[Row]:
    local = _delay("local")
    allowed = local + 10 * _ROUND_TRIP * 1000
    for measure, hosts in {
        "A step's end here to a remote one's start, p50": ("local", "box"),
        "  where its blocker worked on the same host": ("box",),
    }.items():
        yield Row(measure, _delay(*hosts), "ms", "local+10", allowed, most=1)


def _delay(*hosts: str) -> float:
    """To the start of each step on the last of these, along a chain that takes them in turn."""
    with scratch_heeler() as heeler:
        Box(heeler, round_trip=_ROUND_TRIP, env=["MARKS"])
        names = [f"s{number}" for number in range(_SAMPLES * len(hosts) + 1)]
        return milliseconds(chain(heeler, names, 0, hosts=hosts)[:: len(hosts)])


def wide_plan() -> Iterator[Row]:
    with scratch_heeler() as heeler:
        _add_hosts(heeler)
        supervisor = psutil.Process(heeler("info")["supervisor_pid"])
        steps = ({"name": f"s{n}", "run": f"sleep {_SLEEP}"} for n in range(_STEPS))
        began, before = time.perf_counter(), sum(supervisor.cpu_times()[:4])
        heeler.run_plan(*steps, host="any", parallel=_HOSTS * _PLACES)
        took, used = time.perf_counter() - began, sum(supervisor.cpu_times()[:4]) - before
    ideal = _STEPS * _SLEEP / (_HOSTS * _PLACES)
    yield Row(f"{_STEPS} sleeping steps on {_HOSTS} hosts", took, "s", "ideal", ideal, most=1.25)
    yield Row("  CPU at home for each, with its commands", used / _STEPS * 1000, "ms")


def _add_hosts(heeler: Heeler) -> None:
    for number in range(_HOSTS):
        Box(heeler, f"box{number}", round_trip=_ROUND_TRIP, places=_PLACES)
    connect(heeler)


class _Cost(NamedTuple):
    cpu: float
    memory: float
    processes: float
    descriptors: float


_UNITS = ("ms/min", "kB", "", "")


def costs() -> Iterator[Row]:
    runs = _HOSTS * _PLACES
    with scratch_heeler() as heeler:
        supervisor = psutil.Process(heeler("info")["supervisor_pid"])
        alone = _cost(supervisor)
        _add_hosts(heeler)
        connected = _cost(supervisor)
        steps = ({"name": f"s{n}", "run": "sleep 999"} for n in range(runs))
        heeler.start_plan(*steps, host="any", parallel=runs)
        heeler.until(
            lambda: [run["state"] for run in heeler("status")["runs"]] == ["working"] * runs
        )
        working = _cost(supervisor)
    for what, count, before, after in (
        ("host", _HOSTS, alone, connected),
        ("quiet remote run", runs, connected, working),
    ):
        for name, unit, less, more in zip(_Cost._fields, _UNITS, before, after, strict=True):
            yield Row(f"At home for each {what}: {name}", (more - less) / count, unit)


def _cost(supervisor: psutil.Process) -> _Cost:
    """Of the supervisor and its ssh. What is below that stands in for the other machine."""
    time.sleep(5)  # Until what has just started is at rest.
    family = [supervisor, *(each for each in supervisor.children() if each.name() == "ssh")]
    return _Cost(
        cpu=cpu_percent(family, 15) / 100 * 60_000,
        memory=sum(each.memory_full_info().pss for each in family) / 1024,
        processes=len(family),
        descriptors=supervisor.num_fds(),
    )
