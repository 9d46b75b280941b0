"""Plays the agents of a lifecycle's stages, so that a test can stop anywhere and misbehave."""

import json
from pathlib import Path

from heeler.supervisor.model.lifecycle import STAGES
from support.puppets import Puppet


def decision(name, category="applicable", **fields):
    reasons = {
        "matched_criteria": ["It fits."],
        "evidence": ["The goal."],
        "rationale": "It helps.",
    }
    return {"name": name, "category": category, **reasons, **fields}


class Worker:
    def __init__(self, heeler, stage, after=None):
        self.heeler, self.stage = heeler, stage
        self.puppet = Puppet.of(heeler, f"job/{stage}", after=after and after.puppet)
        self.folder = Path(self.puppet.run["cwd"])

    def __call__(self, *arguments, **options):
        return self.puppet(*arguments, cwd=self.folder, **options)

    def refused(self, *arguments, code=3):
        return self(*arguments, code=code)["error"]["code"]

    def file(self, content):
        """In its own folder, as an agent would."""
        name = f"{self.stage}-{len(content)}.txt"
        (self.folder / name).write_text(content)
        return name

    def activation(self, *decisions, **fields):
        return (
            "lifecycle",
            "activate",
            "--file",
            self.file(json.dumps({"decisions": decisions, **fields})),
        )

    def activate(self):
        skills = self("step", "show")["skills"]
        chosen = (decision(skill["name"], rank=rank) for rank, skill in enumerate(skills, 1))
        return self(*self.activation(*chosen))

    def submission(self, content, *arguments):
        return "lifecycle", "submit", "--file", self.file(content), *arguments

    def evidence(self, verify):
        if self.stage == "implement":
            (self.folder / "README.md").write_text("A better shop.\n")
            (self.folder / "logo 犬.bin").write_bytes(bytes(range(256)))
        commands = [word for command in verify for word in ("--verify", command)]
        match self.stage:
            case "define":
                return self(*self.submission("What is wanted."))
            case "plan":
                return self(*self.submission("How it is done.", *commands))
            case "review":
                return self(*self.submission("It is good.", "--decision", "accepted"))
        return self("lifecycle", {"implement": "capture"}.get(self.stage, self.stage))

    def finish(self):
        done = self("step", "done", "--summary", "Done.", "--metadata", '{"outcome": "forged"}')
        self.puppet.answer()
        return done


class Job:
    """The lifecycle `job`."""

    def __init__(self, heeler):
        self.heeler = heeler
        self.verify = ["grep better README.md"]
        self._next = 0

    def start(self, *arguments, **options):
        return self.heeler(
            "lifecycle", "start", "--goal", "Improve it.", "--id", "job", *arguments, **options
        )

    def status(self):
        return self.heeler("lifecycle", "status", "job")

    def approve(self):
        return self.heeler("lifecycle", "approve", "job", "--digest", self.status()["plan_digest"])

    def through(self, last):
        """Do the stages well, up to and including this one."""
        if not self._next:
            self.start()
        while self._next <= STAGES.index(last):
            self.complete(self.at(STAGES[self._next]))

    def complete(self, worker):
        worker.activate()
        worker.evidence(self.verify)
        worker.finish()
        self._next += 1

    def at(self, stage):
        if self._next < STAGES.index(stage):
            self.through(STAGES[STAGES.index(stage) - 1])
        if stage == "implement":
            self.approve()
        return Worker(self.heeler, stage)
