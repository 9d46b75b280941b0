"""Seeded random work, while everything that can be killed is. `make chaos` runs it at length."""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest

from support.heeler import Heeler, alive
from support.terminal import open_heeler
from support.waiting import until
from support.workload import Workload

KILLS = int(os.environ.get("CHAOS_KILLS", 20))
SEED = int(os.environ.get("CHAOS_SEED", 1))
KILLS_IN_A_ROUND = 25
VICTIMS = {"supervisor": 10, "agent": 5, "tmux": 2, "cockpit": 2, "owner": 2}


def random_plan(rng):
    steps = {}
    for number in range(rng.randint(4, 10)):
        needs = rng.sample(sorted(steps), min(len(steps), rng.randint(0, 3)))
        kinds = ["run", "prompt", "prompt", "verified", *(["gate"] if needs else [])]
        steps[f"s{number}"] = (needs, rng.choice(kinds))
    return steps


class Killer(threading.Thread):
    """Each method kills one live victim of its kind, and says whether there was one."""

    def __init__(self, work, rng, most):
        super().__init__()
        self._work, self._rng, self._most = work, rng, most
        self.kills, self.over = Counter(), threading.Event()
        self.terminals = ExitStack()
        self.terminal = self.terminals.enter_context(open_heeler(work.heeler))

    def run(self):
        while self.kills.total() < self._most and not self.over.wait(self._rng.uniform(0, 1.2)):
            [victim] = self._rng.choices(list(VICTIMS), VICTIMS.values())
            self.kills[victim] += bool(getattr(self, victim)())

    def _kill(self, pid):
        with suppress(psutil.NoSuchProcess):
            if pid and alive(pid):
                process = psutil.Process(pid)
                process.send_signal(signal.SIGKILL)
                return until(lambda: not alive(pid), "a victim's end")
        return False

    def supervisor(self):
        return self._kill(self._work.insist("info")["supervisor_pid"])

    def tmux(self):
        pid = self._work.insist("info")["tmux_pid"]
        self._work.tmux_kills.append(span := [time.time(), None])
        killed = self._kill(pid)
        span[1] = time.time()
        return killed

    def agent(self):
        def still_its(run, pid):
            with suppress(psutil.Error, OSError):
                return psutil.Process(int(pid)).environ().get("HEELER_RUN") == run

        if agents := [each for each in self._work.noted("began") if still_its(*each)]:
            run, pid = self._rng.choice(agents)
            self._work.killed_runs.add(run)
            return self._kill(int(pid))
        return False

    def owner(self):
        living = [owner for owner in self._work.owners if owner.poll() is None]
        return living and self._kill(living[0].pid)

    def cockpit(self):
        killed = self._kill(self.terminal.process.pid)
        self.kills["cockpits that ended by themselves"] += not killed
        self.terminal = self.terminals.enter_context(open_heeler(self._work.heeler))
        return killed


def play(heeler, rng, most):
    work = Workload(heeler)
    try:
        for name in ("one", "two"):
            work.add_plan(name, random_plan(rng), pause=round(rng.uniform(0.5, 2), 2))
        work.add_lead("lead", children=3, pause=round(rng.uniform(0.5, 3), 2))
        for number in range(2):
            work.add_owned_run(f"owned-{number}", pause=round(rng.uniform(1, 8), 2))
        killer = Killer(work, random.Random(rng.random()), most)
        with killer.terminals:
            killer.start()
            try:
                work.finish(seconds=300)
            finally:
                killer.over.set()
                killer.join()
            work.finish()
            killer.terminal.see("heeler", without=["Traceback"])
            assert alive(killer.terminal.process.pid), killer.terminal.screen()
        work.check_finally()
        until(lambda: not heeler.tmux("list-clients"), "the cockpits' tmux clients to leave")
    finally:
        work.end_owners()
    assert not killer.kills["cockpits that ended by themselves"]
    return killer.kills


@pytest.mark.long
def test_nothing_is_lost_or_done_twice(tmp_path, forks):
    kills, seed = Counter(), SEED
    while kills.total() < KILLS:
        (folder := tmp_path.resolve() / str(seed)).mkdir()
        heeler = Heeler(folder, forks=forks)
        try:
            kills += play(heeler, random.Random(seed), min(KILLS_IN_A_ROUND, KILLS - kills.total()))
        finally:
            heeler.close()
        print(f"After the round with seed {seed}: {kills.total()} kills, {dict(kills)}", flush=True)
        seed += 1
