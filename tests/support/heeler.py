"""Drives the `heeler` program against a home and a repository of the test's own."""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil

from heeler.recovery import contacts, reserve
from heeler.recovery.home import Home
from heeler.supervisor import startup
from heeler.supervisor.api import operations
from support import in_process
from support.changes import Changes
from support.repos import GIT_ENVIRONMENT, make_repo
from support.waiting import until

PROGRAM = str(Path(sys.executable).with_name("heeler"))
_PATIENCE = 120
_RUNS_AND_STEPS, _JOURNAL = operations.Watch(everywhere=True), operations.Events(follow=True)


def alive(pid):
    """It shows as a zombie once its first thread has ended, but the last one closes its files."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def freeze(pid):
    """On another core, it runs on for a moment after the signal."""
    (process := psutil.Process(pid)).suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED, f"{pid} to stop")


def descendants(pid, name):
    """Those whose name begins so. The others may come and go meanwhile."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] * process.name().startswith(name)
    return found


def _send(processes, number):
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


class Heeler:
    """With `forks`, commands run in this process and the supervisors that they start are forks.

    Whatever `spawn`, a pane or a terminal runs is a real process either way, and so is a supervisor
    that it starts.
    """

    def __init__(self, folder, home="home", forks=None):
        self.forks = forks
        self.program = PROGRAM
        self.hosts = []
        self._deadlines = []
        self.folder = folder
        self.home = Home.at(folder / home)
        self.repo = make_repo(folder / "shop")
        (folder / "user").mkdir()
        (folder / "programs").mkdir()
        # Only what the tests need is on PATH, so that no agent of the developer's can be started.
        for program in ("git", "tmux", "vim", "less"):
            if found := shutil.which(program):
                (folder / "programs" / program).symlink_to(found)
        self.environment = {
            "PATH": f"{folder / 'programs'}:/usr/bin:/bin",
            "HOME": str(folder / "user"),
            "LANG": "C.UTF-8",
            "HEELER_HOME": str(self.home.state),
            **GIT_ENVIRONMENT,
        }

    def spawn(self, *arguments, cwd=None, env=None, **options):
        """Start a command as a real process. `env` adds variables, or with None removes them."""
        process = subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=cwd or self.repo,
            env=self._variables(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )
        return self._with_deadline(process)

    def _with_deadline(self, process):
        # So that a test that reads from a stuck command fails instead of hanging.
        self._deadlines.append(deadline := threading.Timer(_PATIENCE, process.kill))
        deadline.daemon = True
        deadline.start()
        return process

    def _variables(self, changes):
        merged = self.environment | (changes or {})
        return {name: value for name, value in merged.items() if value is not None}

    def cli(self, *arguments, code=0, input=None, real=False, **options):
        """Run a command, and check its exit code unless `code` is None.

        With `real`, it is a process of its own.
        """
        run = self._run_here if not real and self._can_run_here(options) else self._run_process
        done = run(arguments, input, **options)
        assert code in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        )
        assert "Traceback" not in done.stderr
        return done

    def _can_run_here(self, options):
        path = self._variables(options.get("env")).get("PYTHONPATH", "").split(os.pathsep)
        shadowed = any(Path(folder, "heeler").is_dir() for folder in path if folder)
        return (
            self.forks
            and self.program == PROGRAM
            and not shadowed
            and options.keys() <= {"cwd", "env"}
            and threading.current_thread() is threading.main_thread()
        )

    def _run_here(self, arguments, input, cwd=None, env=None):
        return in_process.run(
            [*map(str, arguments)],
            cwd=cwd or self.repo,
            env=self._variables(env),
            input=input,
            forks=self.forks,
            timeout=_PATIENCE,
        )

    def _run_process(self, arguments, input, **options):
        with self.spawn(*arguments, **options) as process:
            try:
                out, err = process.communicate(input)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def __call__(self, *arguments, **options):
        """A command's JSON."""
        return json.loads(self.cli("--json", *arguments, **options).stdout)

    def error(self, *arguments, code, **options):
        return self(*arguments, code=code, **options)["error"]

    def configure(self, toml):
        self.home.state.mkdir(mode=0o700, exist_ok=True, parents=True)
        with self.home.config_file.open("a") as file:
            file.write(toml + "\n")

    def agent(self, name, script):
        """Configure an agent that is an `sh` script, with its prompt's file as $1."""
        command = json.dumps(["sh", "-c", script, name, "{prompt_file}"])
        self.configure(f"[agents.{name}]\ncommand = {command}")

    def shell(self, script, *arguments, **options):
        return self("start", "--agent", "shell", *arguments, "--", script, **options)

    def plan_file(self, *steps, name="work", **top):
        file = self.folder / "plan.json"
        file.write_text(json.dumps({"name": name, **top, "steps": steps}, indent=1))
        return file

    def start_plan(self, *steps, **top):
        return self("plan", "run", self.plan_file(*steps, **top))

    def run_plan(self, *steps, code=0, **top):
        """Run a plan until it rests, and return its steps by name."""
        return by_name(self("plan", "run", self.plan_file(*steps, **top), "--wait", code=code))

    def wait_plan(self, name="work", code=0):
        return by_name(self("plan", "wait", name, code=code))

    def until(self, condition, what="the condition", *, stream=_RUNS_AND_STEPS, **options):
        """Wait for something about runs, steps or plans, and look again only when one changes."""
        with Changes(self.home, stream, self.environment) as changes:
            return until(condition, what, pause=changes.wait, **options)

    def until_run(self, run, **wanted):
        return self._until(("status", run["id"] if isinstance(run, dict) else run), wanted)

    def until_step(self, address, **wanted):
        return self._until(("step", "show", address), wanted)

    def _until(self, command, wanted):
        def matching():
            found = self(*command)
            return wanted.items() <= found.items() and found

        return self.until(matching, lambda: f"{wanted} in {self(*command)}")

    def until_screen(self, run, text):
        def screen():
            # A step has no run, and so no screen, until its workspace is ready.
            answer = self("peek", run["id"] if isinstance(run, dict) else run, code=None)
            return answer.get("screen", "")

        return until(
            lambda: text in (shown := screen()) and shown, lambda: f"{text!r} in\n{screen()}"
        )

    def until_saved(self, run, text):
        """An agent writes its transcript a little late."""
        transcript = Path(contacts.read(contacts.path(self.home, run["conversation"])).transcript)
        until(lambda: transcript.exists() and text in transcript.read_text(), f"{text} on disk")

    def latch(self, name):
        return Latch(self.folder / f"{name}.latch")

    def events(self, *kinds):
        return [event for event in self("events")["events"] if not kinds or event["kind"] in kinds]

    def until_event(self, kind):
        return self.until(lambda: self.events(kind), f"the event {kind}", stream=_JOURNAL)[-1]

    def residue(self):
        return {each["run"]: each["class"] for each in self("recover")["residue"]}

    def until_residue(self, wanted):
        until(lambda: self.residue() == wanted, lambda: f"{wanted} for {self.residue()}")

    def sql(self, statement):
        with closing(sqlite3.connect(self.home.database, isolation_level=None)) as connection:
            connection.execute(statement)

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self.home.tmux_socket, *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        return done.stdout.strip()

    def press(self, run, *keys):
        """Keys by their tmux names, as a person would press them in the run's pane."""
        self.tmux("send-keys", "-t", run["pane"], *keys)

    def press_until(self, run, key, condition):
        """A dialog ignores keys for its first moment, so that nobody answers it by accident."""
        for _ in range(20):
            self.press(run, key)
            with suppress(AssertionError):
                return until(condition, timeout=2)
        raise AssertionError(f"{key} did nothing:\n{self('peek', run['id'])['screen']}")

    def type(self, run, text):
        self.press(run, "-l", text)
        self.until_screen(run, text)

    def kill_tmux(self):
        pid = self("info")["tmux_pid"]
        os.kill(pid, signal.SIGKILL)
        until(lambda: not alive(pid), "the tmux server's end")

    def kill_supervisor(self):
        pid = self("info")["supervisor_pid"]
        # Its files close later than it looks dead, and a waiting command may replace it at once.
        with startup.connect(self.home) as connection, suppress(ConnectionError):
            os.kill(pid, signal.SIGKILL)
            connection.recv(1)
        until(lambda: not alive(pid), "the supervisor's end")

    @contextmanager
    def supervisor_frozen(self):
        """It takes requests, and answers them when the block ends."""
        pid = self("info")["supervisor_pid"]
        freeze(pid)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def kill_everything(self):
        """As a power cut would."""
        # Frozen first, so that none of them sees another end.
        _send(self._processes(), signal.SIGSTOP)
        self._end_processes()

    def _end_processes(self):
        def none_was_left():
            found = self._processes()
            _send(found, signal.SIGSTOP)
            _send(found, signal.SIGKILL)
            until(lambda: not any(alive(process.pid) for process in found), f"the end of {found}")
            return not found

        until(none_was_left, "this test's processes to end")

    def supervisor_listens(self):
        if connection := startup.connect(self.home):
            connection.close()
        return bool(connection)

    def close(self):
        """End every process that has this home, and fail if the supervisor logged a fault."""
        for deadline in self._deadlines:
            deadline.cancel()
        if self.home.state.is_dir():
            self.home.shutdown_marker.touch()
        self._end_processes()
        with ExitStack() as each_of_them:
            for host in self.hosts:
                each_of_them.callback(host.close)
        if not self.home.sockets.is_relative_to(self.home.state):
            shutil.rmtree(self.home.sockets)
        # A thousand of them would be a gigabyte.
        shutil.rmtree(reserve.folder(self.home), ignore_errors=True)
        log = self.home.log.read_text() if self.home.log.exists() else ""
        assert self.expects_faults or "Traceback" not in log, log

    expects_faults = False

    def _processes(self):
        mine = []
        children, began = defaultdict(list), psutil.Process().create_time()
        # `process_iter` would remember a pid's earlier holder, and pids are reused within minutes.
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                # The kernel's threads are in no session, and outnumber all the rest. In a container
                # they are hidden, and the tests themselves may be in none.
                threads = not os.getsid(pid) and os.getsid(0)
                if not threads and (process := psutil.Process(pid)).create_time() >= began:
                    children[process.ppid()].append(process)
                    if self._has_this_home(process):
                        mine.append(process)
        for process in mine:
            mine += children.pop(process.pid, [])
        return mine

    def _has_this_home(self, process):
        environment = process.environ()
        if self.forks and self.forks.is_supervisor(process.pid, environment):
            return str(self.home.lock) in (file.path for file in process.open_files())
        return environment.get("HEELER_HOME") == str(self.home.state)


class Latch:
    """Holds a script at one point until the test lets it go on."""

    def __init__(self, file):
        self._file = file
        self._reached = file.with_suffix(".reached")
        self.script = (
            f"touch {shlex.quote(str(self._reached))}; "
            f"until [ -e {shlex.quote(str(file))} ]; do sleep 0.05; done"
        )

    def reached(self):
        until(self._reached.exists, f"a script to reach {self._file.stem}")

    def open(self):
        self._file.touch()


def by_name(plan):
    return {step["name"]: step for step in plan["steps"]}


def statuses(steps):
    return {name: step["status"] for name, step in steps.items()}
