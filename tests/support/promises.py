"""What must hold of a `Workload` on every machine, whatever was killed."""

import itertools
import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil

from support.heeler import alive
from support.repos import git, worktrees
from support.waiting import until


class Promises:
    def __init__(self, work):
        self._work, self._repo, self._noted = work, work.heeler.repo, work.noted

    def check_always(self):
        """What holds at every moment."""
        began = Counter(run for run, _ in self._noted("began"))
        assert set(began.values()) <= {1}, f"a run began twice: {began}"
        assert set(self._heard().values()) <= {1}, f"a result came twice: {self._heard()}"
        runs = self._work.runs()
        assert began.keys() <= {run["id"] for run in runs}, "a run is unknown at home"
        self._check_commits(self._at_home(runs))
        residue = self._work.insist("recover")["residue"]
        accounted = {"live_owner", "orphaned", "lost", "retained"}
        assert not [each for each in residue if each["class"] not in accounted], residue
        self._check_attempts(runs)
        self._check_landings()
        self._check_limits()

    def _at_home(self, runs):
        """A commit in a sandbox or on a host has until its step is done, or its run is over."""
        done = {
            (step["plan"], step["name"])
            for step in self._work.steps()
            if step["status"] in ("done", "verified")
        }
        return {
            run["id"]
            for run in runs
            if (run["host"] == "local" and not run["sandbox"])
            or (run["plan"], run["step"]) in done
            or (run["state"] == "closed" and not (run["step"] or run["successor"]))
        }

    def _check_commits(self, runs):
        made = {commit: run for run, commit in self._noted("committed") if run in runs}
        lost = made.keys() - git(self._repo, "rev-list", "--branches").split()
        assert not lost, f"commits are on no branch here: { {each: made[each] for each in lost} }"

    def _transcripts(self, machine):
        files = machine.home.state.glob("runs/*/conversation/transcript")
        return [file.read_text() for file in files]

    def _heard(self):
        texts = "".join(self._transcripts(self._work.heeler))
        return Counter(re.findall(r'outcome="ok".*>\nanswer of (\w+)', texts))

    def _check_attempts(self, runs):
        """A step or subagent has a second run only if the first was killed, or is refreshed."""
        attempts = defaultdict(list)
        for run in runs:
            attempts[_subject(run)].append(run)
        for its in attempts.values():
            authors = [run for run in its if not run["reviews"]]
            for earlier, later in itertools.pairwise(authors):
                # Its reviewer may have stayed on from an attempt before.
                reviewer = [run for run in its[: its.index(later)] if run["reviews"]][-1:]
                killed = any(self._was_killed(run, later) for run in [earlier, *reviewer])
                assert killed or self._is_refresh(earlier, later), f"it ran twice: {earlier}"
            for earlier, later in itertools.pairwise(its):
                again = earlier["reviews"] and later["reviews"]
                if again and not self._was_killed(earlier, later):
                    assert self._was_overtaken(earlier), f"read twice: {earlier}"

    def _was_overtaken(self, reviewer):
        """Its author said done again while it read, as one does who got no answer at first."""
        story = [
            event["detail"].get("reviewer") or event["kind"]
            for event in self._work.insist("events")["events"]
            if f"{event['plan']}/{event['step']}" == reviewer["reviews"]
            if event["kind"] in ("step.verifying", "step.reviewing", "step.verdict")
        ]
        return (reviewer["id"], "step.verifying") in itertools.pairwise(story)

    def _was_killed(self, run, later):
        start, end = (datetime.fromisoformat(r["created"]).timestamp() for r in (run, later))
        # A full disk excuses only a run that it kept from beginning.
        unbegun = run["id"] not in dict(self._noted("began"))
        spans = [*self._work.tmux_kills[run["host"]], *(self._work.full_disks if unbegun else ())]
        lost = any(began <= end and start <= (over or end) for began, over in spans)
        return lost or run["id"] in self._work.killed_runs

    def _is_refresh(self, earlier, later):
        """A script runs again only on new commits."""
        left = dict(self._noted("committed")).get(earlier["id"])
        is_new = left and left != dict(self._noted("found")).get(later["id"])
        return later["plan"] in self._work.refreshed and later["agent"] == "shell" and is_new

    def _check_landings(self):
        """Each tree that the base has ever had is the operator's own, or has passed."""
        moves = git(self._repo, "log", "--walk-reflogs", "--format=%H %T", "main").splitlines()
        passed = {tree for _, tree in self._noted("passed")}
        for commit, tree in map(str.split, moves):
            assert commit in self._work.own_commits or tree in passed, f"untested: {commit}"

    def _check_limits(self):
        resumed, resets = self._noted("resumed"), dict(self._noted("limited"))
        assert all(int(when) >= int(resets[run]) for run, when in resumed), (resumed, resets)
        for machine in self._work.machines.values():
            for text in self._transcripts(machine):
                assert text.count('summary="The usage limit has reset."') <= 1, text

    def check_finally(self):
        """What holds once the work is over."""
        self.check_always()
        for run in self._work.runs():
            if run["profile"] == "lead" and run["pid"]:
                self._work.insist("stop", run["id"])
        runs = {run["id"]: run for run in self._work.runs()}
        for run in (runs[run] for run, _ in self._noted("answered")):
            assert f"answer of {run['id']}" in Path(run["artifact"]).read_text(), run
            assert "-child-" not in run["name"] or self._heard()[run["id"]] == 1, run
        self._check_commits(runs)
        self._check_files(runs)
        self._check_steps()
        until(lambda: not self._left_over(runs), lambda: f"an end of {self._left_over(runs)}")

    def _check_files(self, runs):
        added = git(self._repo, "log", "--branches", "--format=", "--name-only").split()
        for run in (runs[run] for run, _ in self._noted("wrote")):
            assert run["id"] in added or Path(run["worktree"], run["id"]).exists(), run
        # Each attempt in a worktree writes over the last one's ignored file, or only empties it.
        last = {runs[run]["worktree"] for run, _ in self._noted("ignored")}
        homes = (machine.home for machine in self._work.machines.values())
        files = [file for home in homes for file in home.trash.glob("*/.env")]
        named = {name for file in files for name in (file.parent.name, file.read_text().strip())}
        trashed = {runs[name]["worktree"] for name in named & runs.keys()}
        assert not [each for each in last - trashed if not Path(each, ".env").exists()]

    def _check_steps(self):
        steps = {(step["plan"], step["name"]): step for step in self._work.steps()}

        def commits_before(step):
            for blocker in (steps[step["plan"], name] for name in step["needs"]):
                if blocker["status"] != "dropped":
                    yield from [blocker["commit"]] if blocker["branch"] else commits_before(blocker)

        def history(*revisions):
            return set(git(self._repo, "rev-list", *revisions).split())

        verified = {tree for _, tree in self._noted("verified")}
        accepted = history(*self._work.own_commits, *(c for _, c in self._noted("accepted")))
        for step in steps.values():
            statuses = [steps[step["plan"], name]["status"] for name in step["candidates"]]
            assert sorted(statuses) in ([], ["dropped", "verified"]), step
            if not step["branch"]:
                continue
            if step["status"] == "dropped":
                assert not history("main") & set(step["commits"]), step
                continue
            assert {step["commit"], *commits_before(step)} <= history(step["branch"]), step
            assert (step["commit"] in history("main")) == (step["plan"] in self._work.landed), step
            tree = git(self._repo, "rev-parse", f"{step['commit']}^{{tree}}")
            assert tree in verified or not step["verify"], step
            assert set(step["commits"]) <= accepted or not step["review"], step

    def _left_over(self, runs):
        """Only a worktree with unsaved work may stay, and its run or step must say so."""
        kept = {run["worktree"] for run in runs.values() if run["retained"]}
        # A step that is dropped while its retry is being prepared has no open run to keep it.
        events = self._work.insist("events")["events"]
        said = {(e["plan"], e["step"]) for e in events if e["kind"] == "step.retained"}
        kept |= {s["worktree"] for s in self._work.steps() if (s["plan"], s["name"]) in said}
        # On a full disk, git may log a commit and then fail to move the branch to it.
        stranded = {
            run["worktree"]
            for run in runs.values()
            if self._work.full_disks
            if any("no branch holds" in each["reason"] for each in run["retained"])
        }
        found = [*self._work.heeler.home.trials.glob("*")]
        for name, machine in self._work.machines.items():
            for repo in [machine.repo, *machine.home.guests.glob("*/*.git")]:
                there = [each for each in worktrees(repo) if each not in stranded]
                found += [w for w in there if w not in kept or not git(w, "status", "--porcelain")]
            found += machine.tmux("list-panes", "-a", "-F", "#{@heeler_tag}").split()
            found += _tagged_processes(machine)
            for guest in machine("status", "--all")["runs"] if name != "local" else ():
                assert runs[guest["id"]]["host"] == name, f"it has started elsewhere too: {guest}"
                found += [guest] * (guest["state"] != "closed")
        return found


def _subject(run):
    """A reviewer's is the step that it reads."""
    return run["reviews"] or f"{run['plan']}/{run['name']}"


def _tagged_processes(machine):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            variables = process.environ()
            ours = variables.get("HEELER_HOME") == str(machine.home.state)
            if ours and "HEELER_TAG" in variables and alive(process.pid):
                found.append(process.cmdline())
    return found
