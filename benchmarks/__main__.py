"""Usage: python -m benchmarks [GROUP ...]"""

import os
import sys

from . import commands, growth, hosts, latency, panes, rehearsal, remote_echo, scale, steps, tools
from .rows import HEADING

GROUPS = {
    "busy": panes.busy,
    "quiet": panes.quiet,
    "flood": panes.flood,
    "remote-echo": remote_echo.over_ssh,
    "commands": commands.start_up,
    "tools": tools.listing,
    "memory": tools.memory,
    "step": steps.small_repository,
    "checkout": steps.large_repository,
    "sandbox": steps.sandboxed,
    "scratch": steps.scratch_steps,
    "remote": hosts.remote_step,
    "wide": hosts.wide_plan,
    "hosts": hosts.costs,
    "result": latency.result_to_parent,
    "live": scale.live_runs,
    "plan": scale.large_plan,
    "closed": scale.closed_runs,
    "large": growth.large_result,
    "branches": growth.branches,
    "restart": scale.restart,
    "rehearsal": rehearsal.nine_worktrees,
    "soak": panes.soak,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - GROUPS.keys():
        sys.exit(f"No such group: {', '.join(unknown)}. There are {', '.join(GROUPS)}.")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n{HEADING}")
    for name in names or GROUPS:
        for row in GROUPS[name]():
            print(row, flush=True)


main(sys.argv[1:])
