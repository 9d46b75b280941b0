"""A scene with work under review, candidates to pick from, and work to land."""

from msgspec.structs import replace

from heeler.supervisor.api import operations, views
from heeler.supervisor.model.runs import Outcome
from heeler.supervisor.model.steps import Evidence, StepStatus
from support import review_scenes, scenes
from support.scenes import ago, handoff, run, step

NAMES = ("try-1", "try-2", "try-3")


def evidence(command, exit_code=0, output=""):
    return Evidence(command=command, exit_code=exit_code, output=output, commit="a" * 40, seconds=4)


def update():
    rejected = (evidence("verdict of scout: reject", 1, "An empty query returns every row."),)
    reviewed = {"review": "scout", "rounds": 3, "verdicts": rejected}
    tried = {"candidate_of": "try", "opened": ago(400), "closed": ago(100), "text": "Be faster."}
    steps = [
        step("api", "working", in_review=True, reviewer="api-review", **reviewed),
        step("web", "blocked", blocked_by_review=True, reason="That was the last.", **reviewed),
        step("try-1", "verified", handoff=handoff("Batches the rows."), **tried),
        step("try-2", "verified", handoff=handoff("Uses COPY."), **tried),
        step("try-3", "failed", reason="`pytest` exited with 1.", **tried),
        step("try", "ready", NAMES, kind="gate", candidates=NAMES, pick="human"),
    ]
    steps[0] = replace(steps[0], phase="verifying", reason="`scout` reviews it, in round 2 of 3.")
    ended = {"outcome": Outcome.OK, "unread": False, "branch": "heeler/fix"}
    runs = [
        run("api", "idle", 300, plan="checkout"),
        run("api-review", age=20, plan="checkout", step=None, reviews="checkout/api"),
        run("lead", "idle", 200, unlanded_subagents=("fix",)),
        run("fix", "closed", 150, parent="lead", landing="unlanded", **ended),
        run("typo", "closed", 100, landing="landed", **ended),
    ]
    pending = (views.FanOutView(name="port", source="split"),)
    plans = [
        scenes.plan(steps),
        scenes.plan([step("split", "ready")], name="migrate", pending=pending, created=ago(950)),
        scenes.plan([step("a", "done", landing="unlanded")], "done", "hotfix", created=ago(960)),
        scenes.plan([step("a", "done", landing="landed")], "done", "old", created=ago(970)),
    ]
    return scenes.update(runs, plans)


def comparison():
    candidates = [
        views.CandidateView(
            name=name,
            status=StepStatus.FAILED if failed else StepStatus.VERIFIED,
            profile="worker",
            agent="pi",
            checks=1,
            passed=int(not failed),
            evidence=(evidence("pytest", int(failed)),),
            files=at,
            added=40 * at,
            removed=3,
            seconds=95 * at,
            cost=0.31 * at,
        )
        for at, name in enumerate(NAMES, 1)
        for failed in [at == 3]
    ]
    changes = [replace(review_scenes.FILES[1], authors=())]
    return views.Comparison(step="checkout/try", candidates=candidates, changes=changes)


def cockpit():
    answers = {
        operations.Changes: views.ChangesView(files=review_scenes.FILES),
        operations.Comments: views.CommentList(comments=[]),
        operations.Compare: comparison(),
    }
    return scenes.cockpit(update(), answers=answers)
