"""The Make targets install programs only as root or in CI. Otherwise they say how to."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INSTALL = ["apt-get update -qq", "apt-get install -qq -y tmux bubblewrap"]


class Machine:
    """It has git and the programs that it is given, and notes what is done with them."""

    def __init__(self, folder):
        self._folder, self._log = folder, folder / "log"
        self._log.touch()
        for program in ("sh", "make"):
            (folder / program).symlink_to(shutil.which(program))
        self.give("git")
        self.give("sudo", '[ "$1" = -n ] || exec "$@"')
        self.log_in(1000)

    def give(self, program, script=""):
        self._write(program, f"echo \"{program} $*\" >>'{self._log}'\n{script}")

    def log_in(self, user):
        self._write("id", f"echo {user}")

    def _write(self, program, script):
        (self._folder / program).write_text(f"#!/bin/sh\n{script}\n")
        (self._folder / program).chmod(0o700)

    def run(self, *command, **variables):
        environment = {"PATH": str(self._folder), **variables}
        return subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=60
        )

    def install(self, **variables):
        return self.run("scripts/install-programs", "git", "tmux", "bwrap=bubblewrap", **variables)

    def done(self):
        return self._log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.give("apt-get")
    return machine


@pytest.mark.parametrize(
    ("target", "missing"), [("demo", "tmux"), ("test", "tmux vim less zsh fish gh")]
)
def test_a_user_is_told_what_is_missing_and_the_command(machine, target, missing):
    done = machine.run("make", target)
    assert done.returncode != 0
    assert f"Not installed: {missing}\n" in done.stderr
    assert f"sudo apt-get install -qq -y {missing}\n" in done.stderr
    assert machine.done() == []


@pytest.mark.parametrize("value", ["", "0", "false"])
def test_a_ci_variable_that_says_no_installs_nothing(machine, value):
    assert machine.install(CI=value).returncode == 1
    assert machine.done() == []


def test_root_installs_without_sudo(machine):
    machine.log_in(0)
    assert machine.install().returncode == 0
    assert machine.done() == INSTALL


def test_ci_installs_with_sudo(machine):
    assert machine.install(CI="true").returncode == 0
    assert [line for line in machine.done() if line in INSTALL] == INSTALL
    assert f"sudo {INSTALL[1]}" in machine.done()


def test_ci_is_told_the_command_when_sudo_wants_a_password(machine):
    machine.give("sudo", "exit 1")
    done = machine.install(CI="true")
    assert (done.returncode, machine.done()) == (1, ["sudo -n true"])
    assert f"sudo {INSTALL[1]}\n" in done.stderr


def test_a_failed_installation_is_an_error(machine):
    machine.log_in(0)
    machine.give("apt-get", "exit 100")
    assert machine.install().returncode == 1


def test_nothing_is_said_or_done_when_nothing_is_missing(machine):
    machine.give("tmux")
    machine.give("bwrap")
    done = machine.install(CI="true")
    assert (done.returncode, done.stdout + done.stderr, machine.done()) == (0, "", [])
