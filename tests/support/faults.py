"""What the chaos test does to a `Workload`: kills, and faults that pass after a moment."""

import json
import re
import shutil
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil

from heeler.supervisor import startup
from heeler.supervisor.api import operations
from support.changes import request
from support.heeler import alive
from support.hosts import Box
from support.small_disk import Ballast
from support.terminal import open_heeler
from support.waiting import until

_KILLS = {"supervisor": 5, "remote_supervisor": 3, "agent": 3, "tmux": 2, "cockpit": 1, "owner": 1}
_PASSING = {"freeze": 3, "lock": 2, "sockets": 2, "fill": 2, "cut_link": 2, "frozen_link": 2}
_SECONDS_TO_BE_SILENT = 12


def _as_it_sees(pid):
    """A process in a sandbox has another pid there."""
    if sys.platform != "linux":
        return str(pid)
    return re.search(r"NSpid:.*?(\d+)\n", Path(f"/proc/{pid}/status").read_text())[1]


def _info(machine):
    """No command asks, since that would start a supervisor which a host's home is to start."""
    with suppress(OSError, ValueError):
        if connection := startup.connect(machine.home):
            with connection, connection.makefile() as replies:
                connection.settimeout(60)
                connection.sendall(request(operations.Info(), machine.environment))
                return json.loads(replies.readline()).get("answer", {})
    return {}


class Faults(threading.Thread):
    """Each fault is a method, which says whether it could be dealt. They overlap."""

    def __init__(self, work, rng, most, *, pause, patient):
        """Only if it is `patient` does a link stay frozen until Heeler gives it up."""
        super().__init__()
        self._pause, self._patient, self._log = pause, patient, work.log
        self._work, self._home, self._rng, self._most = work, work.heeler.home, rng, most
        self.dealt, self.over, self.error = Counter(), threading.Event(), None
        self.terminals = ExitStack()
        self.terminal = self.terminals.enter_context(open_heeler(work.heeler))
        disk = work.heeler.folder / "disk"
        self._ballast = Ballast(disk) if disk.is_mount() else None
        self._boxes, self._passing = work.heeler.hosts, {}

    def run(self):
        deck = []
        try:
            while self.dealt.total() < self._most:
                if self.over.wait(self._rng.uniform(0, self._pause)):
                    break
                if not deck:
                    self._rng.shuffle(deck := list(Counter(_KILLS | _PASSING).elements()))
                self._log(fault := deck.pop())
                self.dealt[fault] += bool(getattr(self, fault)())
        except BaseException as error:
            self.error = error
        for timer in self._passing.values():
            timer.join()

    def _for_a_while(self, name, fault, seconds=None):
        if (earlier := self._passing.get(name)) and earlier.is_alive():
            return False
        (lasting := ExitStack()).callback(self._log, f"end of {name}")
        lasting.enter_context(fault)
        self._passing[name] = threading.Timer(seconds or self._rng.uniform(0.2, 2), lasting.close)
        self._passing[name].start()
        return True

    def _kill(self, pid):
        with suppress(psutil.NoSuchProcess):
            if pid and alive(pid):
                psutil.Process(pid).send_signal(signal.SIGKILL)
                return until(lambda: not alive(pid), "a victim's end")
        return False

    def _an_agent(self):
        noted, agents = set(self._work.noted("began")), []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                variables = psutil.Process(pid).environ()
                is_ours = self._work.heeler.folder in Path(variables.get("HOME", "")).parents
                if is_ours and (run := variables.get("HEELER_RUN"), _as_it_sees(pid)) in noted:
                    agents.append((run, pid))
        return self._rng.choice(agents or [(None, None)])

    def _info(self, machine):
        """This machine's supervisor is waited for, so that the work gets on between its kills."""
        if machine is self._work.heeler:
            return until(lambda: _info(machine), "a supervisor", timeout=120)
        return _info(machine)

    def _a_machine(self):
        """This one as often as all its hosts."""
        names = ["local"] * len(self._boxes) + [box.name for box in self._boxes]
        return (name := self._rng.choice(names)), self._info(self._work.machines[name])

    def supervisor(self):
        return self._kill(self._info(self._work.heeler)["supervisor_pid"])

    def remote_supervisor(self):
        self._log(f"on {(box := self._rng.choice(self._boxes)).name}")
        return self._kill(self._info(box.heeler).get("supervisor_pid"))

    def tmux(self):
        name, info = self._a_machine()
        self._log(f"on {name}")
        self._work.tmux_kills[name].append(span := [time.time(), None])
        killed = self._kill(info.get("tmux_pid"))
        span[1] = time.time()
        return killed

    def agent(self):
        run, pid = self._an_agent()
        self._log(f"of {run}")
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

        _, info = self._a_machine()
        pids = [info.get("supervisor_pid"), info.get("tmux_pid"), self._an_agent()[1]]
        pid = self._rng.choice(pids)
        with suppress(psutil.NoSuchProcess):
            return pid and self._for_a_while(f"freeze {pid}", frozen(psutil.Process(pid)))

    def cut_link(self):
        return self._break_link(Box.cut)

    def frozen_link(self):
        lasts = self._patient and self._rng.random() < 0.25
        return self._break_link(Box.freeze, _SECONDS_TO_BE_SILENT if lasts else None)

    def _break_link(self, how, seconds=None):
        @contextmanager
        def broken(box):
            how(box)
            yield
            box.mend()

        self._log(f"to {(box := self._rng.choice(self._boxes)).name}")
        return box.servers() and self._for_a_while(f"link {box.name}", broken(box), seconds)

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
