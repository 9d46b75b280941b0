"""What an agent's tools cost: the memory that Heeler adds, and the time until they are listed."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from support.heeler import Heeler
from support.model import MockModel
from support.real_agents import BIN, CLIS, RealAgents
from support.script import Script
from support.tools import Tools
from support.waiting import until

from .rig import scratch_heeler, seconds_to_run
from .rows import Row, milliseconds

_ROOT = Path(__file__).resolve().parents[1]
_COUNTS = (5, 10, 20)
_CODEX_COUNTS = (5, 10)
_SECONDS_TO_SETTLE = 3

_CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}}
_REQUESTS = (
    {
        "id": 0,
        "method": "initialize",
        "params": _CLIENT | {"clientInfo": {"name": "", "version": ""}},
    },
    {"method": "notifications/initialized"},
    {"id": 1, "method": "tools/list"},
    {"id": 2, "method": "tools/call", "params": {"name": "subagent_status"}},
)


def _megabytes(heeler: Heeler) -> float:
    """The PSS of the supervisor and of all below it or tmux, less the agents' own programs."""
    time.sleep(_SECONDS_TO_SETTLE)
    info, total = heeler("info"), 0
    supervisor = psutil.Process(info["supervisor_pid"])
    panes = psutil.Process(info["tmux_pid"]).children(recursive=True) if info["tmux_pid"] else []
    for process in {supervisor, *supervisor.children(recursive=True), *panes}:
        with suppress(psutil.NoSuchProcess):
            program = Path(process.exe())
            if process.pid != info["tmux_pid"] and not program.is_relative_to(BIN.resolve().parent):
                total += process.memory_full_info().pss
    return total / 2**20


def _for_each(heeler: Heeler, start: Callable[[], object], counts: tuple[int, ...]) -> list[float]:
    before, started, added = _megabytes(heeler), 0, []
    for count in counts:
        for _ in range(count - started):
            start()
        started = count
        added.append((_megabytes(heeler) - before) / count)
    return added


def _scripts() -> list[float]:
    """Each becomes `heeler mcp`, lists its tools and calls one. So none of it is the agent's."""
    with scratch_heeler() as heeler:
        lines = shlex.join(json.dumps({"jsonrpc": "2.0", **each}) for each in _REQUESTS)
        heeler.agent(
            "user",
            f'f={heeler.folder}/$HEELER_RUN; mkfifo "$f.in"; exec 3<>"$f.in"; '
            f"printf '%s\\n' {lines} >&3; exec heeler mcp <&3 >\"$f.out\"",
        )

        def start() -> None:
            run = heeler("start", "--agent", "user", "--profile", "lead", "Go.")
            answers = heeler.folder / f"{run['id']}.out"
            until(lambda: answers.exists() and answers.read_text().count("\n") == 3, "its tools")
            assert "subagent_start" in answers.read_text()

        return _for_each(heeler, start, _COUNTS)


def _codexes() -> list[float]:
    """Only under scripts/loopback-only, which `RealAgents` insists on."""
    with scratch_heeler() as heeler, MockModel(Script()) as model:
        user = RealAgents(heeler.folder / "real", model.url, heeler.folder / "compiled")
        user.skip_codex_launcher()
        user.trust(heeler.repo)
        heeler.environment |= user.env

        def start() -> None:
            heeler("start", "--agent", "codex", "--profile", "lead", "--wait", "Go.")
            assert model.requests[-1].offered("subagent_start", "heeler")

        return _for_each(heeler, start, _CODEX_COUNTS)


def memory() -> Iterator[Row]:
    if not psutil.LINUX:
        print("Memory for each agent is skipped: only Linux reports PSS.")
        return
    for count, added in zip(_COUNTS, _scripts(), strict=True):
        yield Row(f"Memory for an agent with tools, of {count}", added, "MB", most=10)
    if not all((BIN / cli).exists() for cli in CLIS):
        print("Memory for Codex is skipped: scripts/install-agents has not been run.")
        return
    command = [_ROOT / "scripts/loopback-only", sys.executable, "-m", __name__]
    printed = subprocess.check_output(command, cwd=_ROOT, env={"PATH": "/usr/bin:/bin"})
    for count, added in zip(_CODEX_COUNTS, json.loads(printed), strict=True):
        yield Row(f"Memory for a Codex with tools, of {count}", added, "MB", most=10)


def _seconds_to_list(heeler: Heeler, run: dict[str, str] | None) -> float:
    began = time.perf_counter()
    with Tools(heeler, run) as tools:
        assert "subagent_start" in tools.offered()
        return time.perf_counter() - began


def listing() -> Iterator[Row]:
    with scratch_heeler() as heeler, Tools(heeler) as another:
        another.offered()
        heeler.agent("quiet", "sleep 999")
        lead = heeler("start", "--agent", "quiet", "--profile", "lead", "Go.")
        rounds = [
            (
                seconds_to_run([sys.executable, "-c", "pass"], env=heeler.environment),
                _seconds_to_list(heeler, lead),
                _seconds_to_list(heeler, None),
            )
            for _ in range(40)
        ]
    bare, in_a_run, outside = map(milliseconds, zip(*rounds, strict=True))
    yield Row("`heeler mcp` to its tools listed, in a run", in_a_run, "ms", "Python", bare, most=4)
    yield Row("  for an agent that the user started", outside, "ms", "Python", bare, most=4)


if __name__ == "__main__":
    print(json.dumps(_codexes()))
