"""The text that a command prints for an answer."""

from heeler.supervisor.alerts import causes
from heeler.supervisor.api import views
from heeler.supervisor.model.steps import StepStatus
from heeler.tui.cli.render.texts import text_of
from support import scenes


def test_a_verdict_is_advised_only_where_the_supervisor_would_take_one():
    handoff = views.HandoffView(summary="", metadata={}, branch=None, commit=None, evidence=())

    def advised(**fields):
        step = scenes.step("api", "blocked", review="scout", handoff=handoff, **fields)
        [alert] = causes.of_step(step, scenes.NOW)
        assert text_of(scenes.plan([step], "needs_operator")).endswith(alert.next)
        return alert.next

    assert advised(blocked_by_review=True) == "heeler step verdict accept checkout/api"
    # As after a refresh that met a conflict, which keeps the handoff.
    assert advised() == "heeler step retry checkout/api"


def test_giving_a_host_up_names_what_was_there():
    answer = views.GivenUp(host="box", runs=["r1", "r2"], retried=["work/a"])
    assert text_of(answer).splitlines() == [
        "Gave up the host box.",
        "Its runs are retained: r1, r2.",
        "These steps start again elsewhere: work/a.",
    ]


def test_a_candidate_that_cost_less_than_a_cent_does_not_look_free():
    cheap = views.CandidateView(name="api-1", status=StepStatus.DONE, cost=0.004)
    assert "$0.0040" in text_of(views.Comparison(step="work/api", candidates=[cheap]))
