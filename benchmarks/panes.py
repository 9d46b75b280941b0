"""Nine panes on a 200x50 terminal: echo, CPU, memory and the first frame."""

import time
from collections.abc import Iterator

import psutil

from .peers import READY, Cockpit, Zellij, heeler_with, zellij_with
from .rig import Terminal, cpu_percent, megabytes
from .rows import Row, milliseconds

_BUSY = ["busy"] * 9


def _clients(terminal: Terminal) -> list[psutil.Process]:
    return [terminal.process, *terminal.process.children()]


def _while_busy(peer: Cockpit | Zellij) -> list[float]:
    first_frames = []
    for _ in range(7):
        with peer.open() as terminal:
            first_frames.append(terminal.see(READY) - terminal.opened)
    with peer.open() as terminal:
        terminal.see(READY)
        time.sleep(3)
        cpu = cpu_percent([*_clients(terminal), *peer.servers()])
        peer.focus(terminal)
        echoes = terminal.echoes()
    return [milliseconds(echoes), milliseconds(echoes, 95), cpu, milliseconds(first_frames)]


def busy() -> Iterator[Row]:
    with heeler_with(_BUSY) as cockpit:
        ours = _while_busy(cockpit)
    with zellij_with(_BUSY) as zellij:
        theirs = _while_busy(zellij) if zellij else [None] * len(ours)
    measures = {
        "Key to echo, 9 busy panes, p50": ("ms", 0.45),
        "Key to echo, 9 busy panes, p95": ("ms", 0.6),
        "CPU, 9 busy panes": ("%", 0.6),
        "First frame with panes": ("ms", 1),
    }
    for (measure, (unit, most)), value, baseline in zip(
        measures.items(), ours, theirs, strict=True
    ):
        yield Row(measure, value, unit, "Zellij", baseline, most=most)


def quiet() -> Iterator[Row]:
    with heeler_with(["quiet"] * 9) as cockpit:
        servers = cockpit.servers()
        with cockpit.open() as terminal:
            terminal.see(READY)
            time.sleep(12)
            used = cpu_percent([*_clients(terminal), *servers])
        yield Row("CPU, 9 quiet panes, cockpit open", used, "%", most=2)
        yield Row("CPU, 9 quiet panes, cockpit closed", cpu_percent(servers), "%", most=0.5)


def flood() -> Iterator[Row]:
    with heeler_with([*_BUSY[1:], "flood"]) as cockpit, cockpit.open() as terminal:
        terminal.see(READY)
        cockpit.focus(terminal)
        echo = milliseconds(terminal.echoes(), 95)
    yield Row("Key to echo beside a flooding pane, p95", echo, "ms", most=50)


def soak() -> Iterator[Row]:
    with heeler_with(_BUSY) as cockpit, cockpit.open() as terminal:
        both = (terminal.process, cockpit.supervisor())
        terminal.see(READY)
        time.sleep(30)
        before = megabytes(*both)
        yield Row("Memory, cockpit and supervisor, 9 panes", before, "MB", most=130)
        yield Row("  a run's launcher", megabytes(cockpit.tmux().children()[-1]), "MB")
        time.sleep(600)
        yield Row("  after ten busy minutes", megabytes(*both), "MB", "before", before, most=1.05)
        yield Row("  tmux by then, with the histories", megabytes(cockpit.tmux()), "MB")
