"""What the chaos test does to a `Workload`: kills, and faults that pass after a moment."""

import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil

from support.heeler import alive
from support.small_disk import Ballast
from support.terminal import open_heeler
from support.waiting import until

_KILLS = {"supervisor": 8, "agent": 4, "tmux": 2, "cockpit": 1, "owner": 1}
_PASSING = {"freeze": 3, "lock": 2, "sockets": 2, "fill": 2}


class Faults(threading.Thread):
    """Each fault is a method, which says whether it could be dealt. They overlap."""

    def __init__(self, work, rng, most):
        super().__init__()
        self._work, self._home, self._rng, self._most = work, work.heeler.home, rng, most
        self.dealt, self.over, self.error = Counter(), threading.Event(), None
        self.terminals = ExitStack()
        self.terminal = self.terminals.enter_context(open_heeler(work.heeler))
        disk = work.heeler.folder / "disk"
        self._ballast = Ballast(disk) if disk.is_mount() else None
        self._passing = {}

    def run(self):
        deck = []
        try:
            while self.dealt.total() < self._most and not self.over.wait(self._rng.uniform(0, 1.2)):
                if not deck:
                    self._rng.shuffle(deck := list(Counter(_KILLS | _PASSING).elements()))
                self._log(fault := deck.pop())
                self.dealt[fault] += bool(getattr(self, fault)())
        except BaseException as error:
            self.error = error
        for timer in self._passing.values():
            timer.join()

    def _log(self, line):
        with (self._work.heeler.folder / "faults.log").open("a") as file:
            print(f"{time.time():.3f} {line}", file=file)

    def _for_a_while(self, name, fault):
        if (earlier := self._passing.get(name)) and earlier.is_alive():
            return False
        (lasting := ExitStack()).callback(self._log, f"end of {name}")
        lasting.enter_context(fault)
        self._passing[name] = threading.Timer(self._rng.uniform(0.2, 2), lasting.close)
        self._passing[name].start()
        return True

    def _kill(self, pid):
        with suppress(psutil.NoSuchProcess):
            if pid and alive(pid):
                psutil.Process(pid).send_signal(signal.SIGKILL)
                return until(lambda: not alive(pid), "a victim's end")
        return False

    def _an_agent(self):
        def still_its(run, pid):
            with suppress(psutil.Error, OSError):
                return psutil.Process(int(pid)).environ().get("HEELER_RUN") == run

        agents = [(run, int(pid)) for run, pid in self._work.noted("began") if still_its(run, pid)]
        return self._rng.choice(agents or [(None, None)])

    def supervisor(self):
        return self._kill(self._work.insist("info")["supervisor_pid"])

    def tmux(self):
        pid = self._work.insist("info")["tmux_pid"]
        self._work.tmux_kills.append(span := [time.time(), None])
        killed = self._kill(pid)
        span[1] = time.time()
        return killed

    def agent(self):
        run, pid = self._an_agent()
        self._work.killed_runs.add(run)
        return self._kill(pid)

    def owner(self):
        living = [owner for owner in self._work.owners if owner.poll() is None]
        return living and self._kill(living[0].pid)

    def cockpit(self):
        assert self._kill(self.terminal.process.pid), "the cockpit ended by itself"
        self.terminal = self.terminals.enter_context(open_heeler(self._work.heeler))
        return True

    def freeze(self):
        @contextmanager
        def frozen(process):
            process.suspend()
            yield
            with suppress(psutil.NoSuchProcess):
                process.resume()

        info = self._work.insist("info")
        pid = self._rng.choice([info["supervisor_pid"], info["tmux_pid"], self._an_agent()[1]])
        with suppress(psutil.NoSuchProcess):
            return pid and self._for_a_while(f"freeze {pid}", frozen(psutil.Process(pid)))

    def lock(self):
        @contextmanager
        def locked():
            with closing(sqlite3.connect(self._home.database, 30, check_same_thread=False)) as held:
                held.execute("BEGIN IMMEDIATE")
                yield

        return self._for_a_while("lock", locked())

    def sockets(self):
        home = self._home
        for file in (files := self._rng.choice([[home.tmux_socket], [home.socket, home.lock], []])):
            file.unlink(missing_ok=True)
            self._log(f"deleted {file.name}")
        if not files:
            shutil.rmtree(home.sockets, ignore_errors=True)
        return True

    def fill(self):
        @contextmanager
        def full():
            self._work.full_disks.append(span := [time.time(), None])
            self._ballast.fill()
            yield
            self._ballast.remove()
            span[1] = time.time()

        return self._ballast and self._for_a_while("fill", full())
