"""Work for Heeler to be killed in, and the promises that must hold whatever was killed.

Its scripts note what they do in a ledger of their own, so no check takes Heeler's word.
"""

import itertools
import json
import re
import subprocess
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil

from support.heeler import alive
from support.puppets import takes_messages
from support.repos import git, worktrees

# A step or a subagent: it leaves an ignored file and a commit, once the disk has room.
_WORK = """
note began
until echo $HEELER_RUN >.env; do sleep 0.1; done; note ignored
until echo $HEELER_RUN >$HEELER_RUN; do sleep 0.1; done; note wrote
sleep $PAUSE
git add -A && git commit -qm $HEELER_RUN && note committed $(git rev-parse HEAD) || exit 1
"""
_AGENT = f"""{_WORK}
if [ "$HEELER_STEP" ]; then
  until heeler step done; do :; done
fi
until heeler report --result "answer of $HEELER_RUN"; do :; done; note answered
exec sleep 9999
"""
# It starts its subagents once, also across revivals, and settles whenever it is told something.
_LEAD = """
note began
touch "$1"
# So that a full disk does not cut a message short.
while fallocate --keep-size --length 64K "$1" 2>&1 | grep -q "No space"; do sleep 0.1; done
for child in $CHILDREN; do
  until [ -e "$1.$child" ]; do
    if known=$(heeler status --all --json); then
      case $known in
        *'"'$child'"'*) touch "$1.$child";;
        *) heeler start --agent worker --name $child Work.;;
      esac
    fi
  done
done
while :; do
  size=$(wc -c <"$1")
  [ "$size" = "$seen" ] || until heeler report --state working && heeler report --result Noted.; do
    :
  done
  seen=$size
  sleep 0.1
done
"""


class Workload:
    def __init__(self, heeler):
        self.heeler = heeler
        self._ledger = heeler.folder / "ledger"
        self._ledger.touch()
        self._note = f'note() {{ echo "$1 $HEELER_RUN ${{2:-$$}}" >>{self._ledger}; }}\n'
        self.owners, self.plans, self.leads = [], {}, {}
        self.killed_runs, self.tmux_kills, self.full_disks = set(), [], []
        heeler.configure("[limits]\nworkers_per_parent = 8")
        heeler.agent("worker", self._note + _AGENT)
        takes_messages(heeler, "lead", self._note + _LEAD)

    def ask(self, *arguments, **options):
        """A command's answer, or None if its supervisor was killed under it or it was refused."""
        answer = self.heeler(*arguments, code=None, **options)
        return None if "error" in answer else answer

    def insist(self, *arguments):
        return next(filter(None, (self.ask(*arguments) for _ in range(1000))))

    def runs(self):
        return self.insist("status", "--all")["runs"]

    def add_plan(self, name, steps, pause=0):
        """`steps` maps a name to its blockers and its kind, which is one of these keys."""
        script = self._note + _WORK
        keys = {
            "run": {"run": script},
            "verified": {"run": script, "verify": "git log -1"},
            "prompt": {"prompt": "Work.", "agent": "worker"},
            "checked": {"prompt": "Work.", "agent": "worker", "verify": "git log -1"},
            "gate": {"gate": "human"},
        }
        listed = [{"name": n, "needs": needs, **keys[kind]} for n, (needs, kind) in steps.items()]
        file = self.heeler.plan_file(*listed, name=name)
        while name not in [plan["name"] for plan in self.insist("plan", "list")["plans"]]:
            self.ask("plan", "run", file, env={"PAUSE": str(pause)})
        self.plans[name] = steps

    def add_lead(self, name, children, pause=0):
        names = [f"{name}-child-{number}" for number in range(children)]
        self.leads[name] = {"CHILDREN": " ".join(names), "PAUSE": str(pause)}
        self._start(name, "--agent", "lead", "--profile", "lead", env=self.leads[name])

    def add_owned_run(self, name, pause=0):
        self.owners.append(owner := subprocess.Popen(["sleep", "9999"]))
        self._start(name, "--agent", "worker", "--owner-pid", owner.pid, env={"PAUSE": str(pause)})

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
        steps = self._steps()
        for step in steps:
            address = f"{step['plan']}/{step['name']}"
            if (step["kind"], step["status"]) == ("gate", "ready"):
                self.ask("approve", address)
            elif step["status"] == "failed" or (step["status"], step["kind"]) == ("blocked", "run"):
                self.ask("step", "retry", address, "--keep-environment")
        return all(step["status"] in ("done", "verified") for step in steps) and self._at_rest()

    def _steps(self):
        return [step for plan in self.insist("plan", "list")["plans"] for step in plan["steps"]]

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

    def check_always(self):
        """What holds at every moment."""
        began = Counter(run for run, _ in self.noted("began"))
        assert set(began.values()) <= {1}, f"a run began twice: {began}"
        assert set(self._heard().values()) <= {1}, f"a result came twice: {self._heard()}"
        commits = {commit for _, commit in self.noted("committed")}
        assert commits <= set(git(self.heeler.repo, "rev-list", "--branches").split())
        residue = self.insist("recover")["residue"]
        accounted = {"live_owner", "orphaned", "lost", "retained"}
        assert not [each for each in residue if each["class"] not in accounted], residue
        self._check_attempts()

    def _heard(self):
        transcripts = self.heeler.home.state.glob("runs/*/conversation/transcript")
        texts = "".join(file.read_text() for file in transcripts)
        return Counter(re.findall(r'outcome="ok".*>\nanswer of (\w+)', texts))

    def _check_attempts(self):
        """A step or subagent has a second run only if the first was killed."""
        attempts = defaultdict(list)
        for run in self.runs():
            attempts[run["plan"], run["name"]].append(run)
        for earlier, later in itertools.chain(*map(itertools.pairwise, attempts.values())):
            start, end = (
                datetime.fromisoformat(r["created"]).timestamp() for r in (earlier, later)
            )
            # A full disk excuses only a run that it kept from beginning.
            unbegun = earlier["id"] not in dict(self.noted("began"))
            spans = [*self.tmux_kills, *(self.full_disks if unbegun else ())]
            lost = any(began <= end and start <= (over or end) for began, over in spans)
            assert lost or earlier["id"] in self.killed_runs, f"it ran twice: {earlier}"

    def check_finally(self):
        """What holds once the work is over."""
        self.check_always()
        for run in self.runs():
            if run["profile"] == "lead" and run["pid"]:
                self.insist("stop", run["id"])
        runs = {run["id"]: run for run in self.runs()}
        for run in (runs[run] for run, _ in self.noted("answered")):
            assert f"answer of {run['id']}" in Path(run["artifact"]).read_text(), run
            assert "-child-" not in run["name"] or self._heard()[run["id"]] == 1, run
        self._check_files(runs)
        self._check_flow()
        kept = {each["path"] for run in runs.values() for each in run["retained"]}
        assert set(worktrees(self.heeler.repo)) <= kept
        assert all(git(folder, "status", "--porcelain") for folder in worktrees(self.heeler.repo))
        assert not self.heeler.tmux("list-panes", "-a", "-F", "#{@heeler_tag}").split()
        assert not self._tagged_processes()

    def _check_files(self, runs):
        added = git(self.heeler.repo, "log", "--branches", "--format=", "--name-only").split()
        for run in (runs[run] for run, _ in self.noted("wrote")):
            assert run["id"] in added or Path(run["worktree"], run["id"]).exists(), run
        # Each attempt in a worktree writes over the last one's ignored file.
        last = {runs[run]["worktree"] for run, _ in self.noted("ignored")}
        trashed = {
            runs[file.parent.name]["worktree"] for file in self.heeler.home.trash.glob("*/.env")
        }
        assert all(folder in trashed or Path(folder, ".env").exists() for folder in last)

    def _check_flow(self):
        steps = {(step["plan"], step["name"]): step for step in self._steps()}

        def commits_before(step):
            for blocker in (steps[step["plan"], name] for name in step["needs"]):
                yield from [blocker["commit"]] if blocker["branch"] else commits_before(blocker)

        for step in (step for step in steps.values() if step["branch"]):
            history = git(self.heeler.repo, "rev-list", step["branch"]).split()
            assert {step["commit"], *commits_before(step)} <= set(history), step

    def _tagged_processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                variables = process.environ()
                ours = variables.get("HEELER_HOME") == str(self.heeler.home.state)
                if ours and "HEELER_TAG" in variables and alive(process.pid):
                    found.append(process.cmdline())
        return found

    def finish(self, seconds=120):
        def unfinished():
            open_runs = [run for run in self.runs() if run["state"] != "closed"]
            return json.dumps([open_runs, self._steps()], indent=1)

        self.heeler.until(lambda: self.tend() or self.check_always(), unfinished, timeout=seconds)
