"""Another package adds an agent, and a bad one harms nothing else."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/plugin"
BAD = """
from dataclasses import dataclass

from heeler.recovery.contacts import Contact
from heeler.supervisor.agents.adapter import Agent, Invocation
from heeler.supervisor.model.runs import Usage

print("Loading.")

@dataclass(frozen=True)
class Late(Agent):
    name, program, counts_late, interrupts = "late", "sh", True, True

    async def interrupt(self, contact, press):
        raise KeyError("socket")

    def invocation(self, launch):
        return Invocation(["sleep", "600"])

    def contact(self, home, run):
        return Contact("late", run.conversation, 1, run.id, "/no/transcript", {})

    def count(self, folder, transcript, *, final):
        return Usage(output_tokens=7)

class Deaf(Agent):
    name, program, has_channel = "deaf", "sh", True

    def invocation(self, launch):
        return Invocation(["sh", "-c", "heeler report --result Hello.; sleep 600"])

    def contact(self, home, run):
        return Contact("deaf", run.conversation, 1, run.id, None, {})

    async def send(self, contact, text):
        raise KeyError("inbox")

class Faulty(Agent):
    name, program = "faulty", "sh"

    def invocation(self, launch):
        return {}["command"]

    def conversations(self, environment, roots):
        yield 1 / 0

class Careless(Agent):
    name, program = "careless", "sh"

    def invocation(self, launch):
        return ["sleep", "600"]

    def conversations(self, environment, roots):
        pass

class Dated(Careless):
    name, oldest_version = "dated", "1.0"
"""
REFUSED = {
    "absent": ("nowhere:Agent", "No module named 'nowhere'"),
    "quits": ("quits:Agent", "SystemExit"),
    "plain": ("os:getcwd", "not a subclass"),
    "misnamed": ("bad:Faulty", "must be `misnamed`"),
    "dated": ("bad:Dated", "`oldest_version` must be"),
    "twin": ("bad:Faulty", "other and rotten each have"),
    "shell": ("bad:Faulty", "Heeler has an agent of that name"),
}


def declare(site, package, agents):
    (folder := site / f"{package}-1.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    lines = (f"{name} = {value}\n" for name, value in agents.items())
    (folder / "entry_points.txt").write_text("[heeler.agents]\n" + "".join(lines))


@pytest.mark.real_processes
def test_the_example_is_installed_and_runs_beside_bad_ones(heeler):
    (site := heeler.folder / "site").mkdir()
    (site / "bad.py").write_text(BAD)
    (site / "quits.py").write_text("raise SystemExit")
    declare(site, "rotten", {"faulty": "bad:Faulty"} | {k: v[0] for k, v in REFUSED.items()})
    declare(site, "other", {"twin": "bad:Faulty", "late": "bad:Late", "careless": "bad:Careless"})
    declare(site, "third", {"deaf": "bad:Deaf"})
    declare(site, "damaged", {"a line with no value\nnext": "os:getcwd"})
    heeler.environment["PYTHONPATH"] = str(site)
    heeler.expects_faults = True
    assert heeler("start", "--agent", "shell", "echo fine", "--wait")["result"].strip() == "fine"

    # The supervisor is running by now.
    source = shutil.copytree(EXAMPLE, heeler.folder / "example")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)

    run = heeler("start", "--agent", "parrot", "--profile", "lead", "pretty polly", "--wait")
    assert run["result"].endswith("PRETTY POLLY") and run["state"] == "idle"

    late = heeler("start", "--agent", "late", "--profile", "lead", "x")["id"]
    heeler.until(lambda: heeler("usage")["total"]["tokens"] == 7)
    heeler("budget", late, "--tokens", "5")

    deaf = heeler("start", "--agent", "deaf", "--profile", "lead", "x", "--wait")["id"]
    heeler("send", deaf, "More.")
    assert "KeyError('inbox')" in heeler.until(lambda: heeler("status", deaf)["trouble"])

    error = heeler.error("start", "--agent", "absent", "x", code=2)
    assert error["code"] == "bad_plugin" and "of the package rotten" in error["message"]
    assert "KeyError('command')" in str(heeler("start", "--agent", "faulty", "x", code=None))
    error = heeler.error("start", "--agent", "careless", "x", code=1)
    assert "other gave a `list` from `invocation`" in error["message"]
    assert heeler("adopt")["conversations"] == []
    checks = {check["name"]: check for check in heeler("doctor", code=1)["checks"]}
    assert checks["parrot"]["ok"]
    for name, (_, why) in REFUSED.items():
        assert why in checks[f"plug-in {name}"]["detail"]

    # It cannot be interrupted, so its budget has it stopped.
    heeler.until(lambda: heeler("status", late)["state"] in ("closed", "retained"))
    assert heeler("status", late)["usage"]["output_tokens"] == 7
