"""Work for Heeler to be killed in, and an operator who sees it through.

Its scripts note what they do in a ledger of their own, so that no promise takes Heeler's word.
"""

import json
import subprocess
import time
from collections import defaultdict

from heeler.supervisor.api import operations
from support import workers
from support.changes import Changes
from support.hosts import Box, apart_from
from support.promises import Promises
from support.puppets import takes_messages
from support.repos import commit, git
from support.waiting import until

FINISHED = ("done", "verified", "dropped")


class Workload:
    def __init__(self, heeler):
        self.heeler = heeler
        self._ledger = heeler.folder / "ledger"
        self._ledger.touch()
        self._note = f'note() {{ echo "$1 ${{HEELER_RUN:--}} ${{2:-$$}}" >>{self._ledger}; }}\n'
        self.owners, self.leads, self.machines = [], {}, {"local": heeler}
        self.killed_runs, self.tmux_kills, self.full_disks = set(), defaultdict(list), []
        self.own_commits, self.refreshed = [git(heeler.repo, "rev-parse", "main")], set()
        self.landed, self._to_land, self._is_broken = [], [], False
        self._promises = Promises(self)
        heeler.configure("[limits]\nworkers_per_parent = 8")
        heeler.configure(f'[sandbox]\nwrite = ["{self._ledger}"]\nenv = ["PAUSE"]')
        heeler.configure('[profiles.critic]\nagent = "critic"')
        heeler.agent("worker", self._note + workers.WORKER)
        for name in ("lead", "author", "critic", "rationed"):
            takes_messages(heeler, name, self._note + getattr(workers, name.upper()))

    def ask(self, *arguments, **options):
        """A command's answer, or None if its supervisor was killed under it or it was refused."""
        answer = self.heeler(*arguments, code=None, **options)
        return None if "error" in answer else answer

    def insist(self, *arguments):
        return next(filter(None, (self.ask(*arguments) for _ in range(1000))))

    def runs(self):
        return self.insist("status", "--all")["runs"]

    def steps(self):
        return [step for plan in self.insist("plan", "list")["plans"] for step in plan["steps"]]

    def log(self, line):
        with (self.heeler.folder / "faults.log").open("a") as file:
            print(f"{time.time():.3f} {line}", file=file)

    def add_host(self, name):
        box = Box(self.heeler, name, env=["PAUSE"], shell=apart_from(self.heeler))
        self.machines[name] = box.heeler

    def add_plan(self, name, steps, pause=0, lands=False):
        """`steps` maps a name to its blockers, its kind, which is one of these, and other keys."""
        script, verify = self._note + workers.SCRIPT, self._note + workers.VERIFY
        keys = {
            "run": {"run": script},
            "verified": {"run": script, "verify": verify},
            "prompt": {"prompt": "Work.", "agent": "worker"},
            "checked": {"prompt": "Work.", "agent": "worker", "verify": verify},
            "reviewed": {"prompt": "Work.", "agent": "author", "review": "critic", "rounds": 20},
            "limited": {"prompt": "Work.", "agent": "rationed"},
            "candidates": {"run": script, "verify": verify, "candidates": 2},
            "gate": {"gate": "human"},
        }
        listed = [
            {"name": step, "needs": needs, **keys[kind], **dict(*more)}
            for step, (needs, kind, *more) in steps.items()
        ]
        check = {"verify": self._note + workers.LANDING_CHECK} if lands else {}
        file = self.heeler.plan_file(*listed, name=name, **check)
        while name not in [plan["name"] for plan in self.insist("plan", "list")["plans"]]:
            self.ask("plan", "run", file, env={"PAUSE": str(pause)})
        self._to_land += [name] * lands

    def break_the_base(self):
        """It is mended once a landing has been refused for it."""
        self.own_commits.append(commit(self.heeler.repo, {workers.BROKEN: ""}))
        self._is_broken = True

    def add_lead(self, name, hosts=("local",), pause=0):
        """It has a subagent on each of these."""
        names = [f"{name}-child-{number}-{host}" for number, host in enumerate(hosts)]
        self.leads[name] = {"CHILDREN": " ".join(names), "PAUSE": str(pause)}
        self._start(name, "--agent", "lead", "--profile", "lead", env=self.leads[name])

    def add_owned_run(self, name, pause=0, host="local"):
        self.owners.append(owner := subprocess.Popen(["sleep", "9999"]))
        options = ("--agent", "worker", "--owner-pid", owner.pid, "--host", host)
        self._start(name, *options, env={"PAUSE": str(pause)})

    def _start(self, name, *arguments, env):
        while name not in [run["name"] for run in self.runs()]:
            self.ask("start", "--name", name, *arguments, "Work.", env=env)

    def end_owners(self):
        for owner in self.owners:
            owner.kill()
            owner.wait()

    def tend(self):
        """Do what an operator would, and say whether all the work is over."""
        latest = {run["name"]: run for run in self.runs() if run["profile"] == "lead"}
        for name, run in latest.items():
            if run["state"] in ("closed", "retained", "lost"):
                self.ask("revive", run["id"], env=self.leads[name])
        residue = self.insist("recover")["residue"]
        if any(each["action"] == "revive" and each["name"] not in latest for each in residue):
            self.ask("revive", "--all", env={"PAUSE": "0.2", **next(iter(self.leads.values()), {})})
        for step in (steps := self.steps()):
            self._tend_step(step, [each for each in steps if each["plan"] == step["plan"]])
        unfinished = {s["plan"] for s in steps if s["status"] not in FINISHED or s["stale"]}
        if self._to_land:
            self._land(self._to_land[0], self._to_land[0] not in unfinished)
        return not (unfinished or self._to_land) and self._at_rest()

    def _tend_step(self, step, plan):
        address = f"{step['plan']}/{step['name']}"
        stuck = step["status"] == "blocked" and (step["kind"] == "run" or step["blocked_by_review"])
        if step["status"] == "failed" or stuck:
            self.ask("step", "retry", address, "--keep-environment")
        elif (step["kind"], step["status"]) != ("gate", "ready"):
            pass
        elif step["pick"] is None or step["picked"]:
            self.ask("approve", address)
        elif step["pick"] == "human":
            passed = {each["name"] for each in plan if each["status"] == "verified"}
            if chosen := max(passed.intersection(step["candidates"]), default=None):
                self.ask("pick", f"{step['plan']}/{chosen}")

    def _land(self, name, is_finished):
        """The plans land in turn. Each takes in those before it first, even while it works."""
        repo = self.heeler.repo
        if name not in self.refreshed and git(repo, "rev-parse", "main") not in self.own_commits:
            self.refreshed.add(name)
            self.log(f"refreshing {name}")
            self.insist("plan", "refresh", name, "--base")
        elif is_finished:
            self.log(f"landing {name}")
            if not (error := self.heeler("plan", "land", name, code=None).get("error")):
                assert not self._is_broken, f"{name} has landed on a broken base"
                self.landed.append(self._to_land.pop(0))
                self.log(f"{name} has landed")
                return
            self.log(f"{name} has not landed: {error['code']}: {error['message']!r}")
            if error["code"] == "verify_failed" and self._is_broken:
                (repo / workers.BROKEN).unlink()
                self.own_commits.append(commit(repo, {}))
                self._is_broken = False

    def _at_rest(self):
        runs = [run for run in self.runs() if not run["successor"] or run["state"] != "closed"]
        wanted = {name for lead in self.leads.values() for name in lead["CHILDREN"].split()}
        owned = [run for run in runs if run["owner"].startswith("pid-")]
        if all(run["state"] not in ("starting", "working") for run in owned):
            self.end_owners()
        return wanted <= {run["name"] for run in runs} and all(
            run["state"] in (["idle"] if run["profile"] == "lead" else ["closed", "retained"])
            and run["delivery"] in (None, "delivered")
            for run in runs
        )

    def noted(self, what):
        """The runs that noted it, each with its detail, or else the pid of its agent."""
        lines = map(str.split, self._ledger.read_text().splitlines())
        return [(run, detail) for kind, run, detail in lines if kind == what]

    def check_finally(self):
        self._promises.check_finally()

    def finish(self, seconds=120):
        def unfinished():
            open_runs = [run for run in self.runs() if run["state"] != "closed"]
            return json.dumps([open_runs, self.steps()], indent=1)

        def is_over():
            return self.tend() or self._promises.check_always()

        # A landing that was refused changes nothing, and is still to be tried again.
        everything = operations.Watch(everywhere=True)
        with Changes(self.heeler.home, everything, self.heeler.environment) as changes:
            until(is_over, unfinished, seconds, pause=lambda _: changes.wait(2))
