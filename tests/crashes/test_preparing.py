"""The supervisor is killed while it moves a prepared checkout into a step's worktree."""

from itertools import pairwise
from pathlib import Path

from support.repos import commits, files_on, pad, worktrees
from support.waiting import until
from support.workload import Workload


def test_each_step_still_starts_once_with_exactly_its_blockers_files(heeler):
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    (boundaries := heeler.folder / "boundaries").touch()
    only = r"^os.rename in loose_trees|git read-tree in .* worktrees.check_out"
    (heeler.folder / "boundaries.only").write_text(only)
    work, names, log = Workload(heeler), ["first", "a", "b", "c"], heeler.folder / "log"
    pad(heeler.repo, {f"before-{name}": "" for name in names[1:]})
    latches = [heeler.latch(name) for name in names]
    steps = [{"name": "first", "workspace": "scratch", "run": latches[0].script}]
    for (blocker, name), latch in zip(pairwise(names), latches[1:], strict=True):
        look = f"echo {name}: $(git status -s) before-* >> {log}"
        script = f"{look}; {latch.script}; git rm -q before-{name}; {commits(name)}"
        steps.append({"name": name, "needs": [blocker], "run": script})
    latches.pop().open()
    work.insist("plan", "run", heeler.plan_file(*steps))

    seen = set()

    def newly_prepared():
        return work.ask("info") and {*heeler.home.prepared.glob("*/index")} - seen

    for latch in latches:
        seen.update(until(newly_prepared))
        latch.open()

    last = work.insist("plan", "wait", "work")["steps"][-1]
    assert log.read_text() == "a: before-a before-b before-c\nb: before-b before-c\nc: before-c\n"
    assert len(files_on(heeler.repo, last["commit"])) == 1005
    until(lambda: not (worktrees(heeler.repo) or any(heeler.home.prepared.iterdir())))
    assert not work.insist("recover")["residue"]
    assert boundaries.read_text().count("loose_trees.move_into") == 2
