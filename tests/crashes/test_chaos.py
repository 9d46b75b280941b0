"""Seeded random work, amid kills and the machine's faults. `make chaos` runs it at length."""

import json
import os
import random
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from support import small_disk
from support.faults import Faults
from support.forks import Forks
from support.heeler import Heeler, alive
from support.waiting import until
from support.workload import Workload

FAULTS = int(os.environ.get("CHAOS_KILLS", 20))
SEED = int(os.environ.get("CHAOS_SEED", 1))
PAUSE = float(os.environ.get("CHAOS_PAUSE", 1.2))
FAULTS_IN_A_ROUND = 250
HOSTS = ("east", "west")
KINDS = ("run", "verified", "prompt", "checked", "reviewed", "limited", "candidates")
# Not pytest's folder, which it soon deletes.
FAILURES = Path(os.environ.get("CHAOS_FAILURES", Path(__file__).parents[2] / "chaos-failures"))


def shuffled(rng, cards):
    """Each once, and then each again."""
    while True:
        yield from rng.sample(cards, len(cards))


def random_plans(rng, more):
    """Two, with every kind of step between them. The first is short, so that it lands early."""
    kinds, hosts = shuffled(rng, KINDS), shuffled(rng, ["local", "local", *HOSTS, "any"])
    sandboxes = shuffled(rng, [sys.platform == "linux", False, False])
    for size in (3, len(KINDS) - 3 + more):
        steps, gate = {}, rng.randint(1, size)
        for number in range(size + 1):
            needs = rng.sample(sorted(steps), min(len(steps), rng.randint(number == gate, 2)))
            if number == gate:
                steps[f"s{number}"] = (needs, "gate")
                continue
            keys = {"host": next(hosts), "sandbox": next(sandboxes)}
            if (kind := next(kinds)) == "candidates":
                keys["pick"] = rng.choice(["first", "human"])
            steps[f"s{number}"] = (needs, kind, keys)
        yield steps


def play(heeler, rng, most):
    work, at_length = Workload(heeler), most > 20
    try:
        for name in HOSTS:
            work.add_host(name)
        plans = random_plans(rng, more=rng.randint(0, 5) * at_length)
        for name, steps in zip(("one", "two"), plans, strict=True):
            work.add_plan(name, steps, pause=round(rng.uniform(0.5, 2), 2), lands=True)
        work.break_the_base()
        work.add_lead("lead", ["local", rng.choice(HOSTS)], pause=round(rng.uniform(0.5, 3), 2))
        for host in ("local", rng.choice(HOSTS)):
            work.add_owned_run(f"owned-{host}", round(rng.uniform(1, 8), 2), host)
        faults = Faults(work, random.Random(rng.random()), most, pause=PAUSE, patient=at_length)
        with faults.terminals:
            faults.start()
            try:
                work.finish(seconds=300 + 3 * most)
            finally:
                faults.over.set()
                faults.join()
            if faults.error:
                raise faults.error
            work.finish()
            faults.terminal.see("heeler", without=["Traceback"])
            assert alive(faults.terminal.process.pid), faults.terminal.screen()
        work.check_finally()
        until(lambda: not heeler.tmux("list-clients"), "the cockpits' tmux clients to leave")
    finally:
        work.end_owners()
    return faults.dealt


def play_round(folder, seed, most):
    """In a process of its own, which alone sees the small disk that the state folder is on."""
    with Forks() as forks:
        heeler = Heeler(folder, home="disk/home", forks=forks)
        try:
            try:
                return play(heeler, random.Random(seed), most)
            finally:
                heeler.close()
        except BaseException:
            copy(heeler.home.state, folder / "state")
            raise


def copy(folder, target):
    def special(parent, names):
        return [n for n in names if (path := Path(parent, n)).is_socket() or path.is_fifo()]

    shutil.copytree(folder, target, symlinks=True, ignore=special)


def keep_failure(folder, seed, most, done):
    copy(folder, kept := FAILURES / f"{time.strftime('%Y%m%d-%H%M%S')}-seed-{seed}")
    again = f"CHAOS_SEED={seed} CHAOS_KILLS={most} CHAOS_PAUSE={PAUSE} make chaos"
    told = f"The round with seed {seed} failed, and is kept in {kept}. Again: {again}"
    (kept / "failure.txt").write_text(report := f"{told}\n{done.stderr}")
    return report


@pytest.mark.long
def test_nothing_is_lost_or_done_twice(tmp_path):
    dealt, seed = Counter(), SEED
    while most := min(FAULTS_IN_A_ROUND, FAULTS - dealt.total()):
        (folder := tmp_path.resolve() / str(seed)).mkdir()
        done = small_disk.run_module("crashes.test_chaos", folder, seed, most, megabytes=32)
        if done.returncode:
            pytest.fail(keep_failure(folder, seed, most, done), pytrace=False)
        dealt += json.loads(done.stdout)
        print(f"After the round with seed {seed}: {dealt.total()}, {dict(dealt)}", flush=True)
        seed += 1


if __name__ == "__main__":
    print(json.dumps(play_round(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
