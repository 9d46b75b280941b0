"""Where revived runs, reviewers and fan-outs appear, who has a tile, and what has landed."""

from msgspec.structs import replace

from heeler.supervisor.api.views import FanOutView
from heeler.supervisor.model.runs import Outcome, RunState
from heeler.tui.appearance import styles
from heeler.tui.appearance.wording import brief, standing, unlanded
from heeler.tui.state.overview import Key
from heeler.tui.state.selection import Selection
from support.scenes import NOW, plan, run, step, update


def opened(runs=(), plans=(), capacity=9):
    selection = Selection()
    selection.capacity = capacity
    selection.apply(update(runs, plans))
    return selection


def rows(selection):
    named = (each for each in selection.entries if each.key or each.pending or each.heading)
    return [
        ">" * bool(each.gutter) + (each.key.name if each.key else each.pending or each.heading)
        for each in named
    ]


def tiles(selection):
    return [key.name for key in selection.tiles]


def reviewer(name, of, state="working", **fields):
    return run(name, state, 10, plan="checkout", step=None, reviews=f"checkout/{of}", **fields)


def test_a_revived_run_takes_over_the_row_the_tile_and_the_subagents():
    lead, other = run("lead", age=90), run("other", age=80)
    selection = opened([lead, other, run("scout", age=70, parent="lead")])
    selection.select(Key("run", "lead"))
    selection.apply(update([replace(lead, state=RunState.LOST)], full=False))
    ended = replace(lead, state=RunState.STOPPING, successor="again")
    selection.apply(update([ended, run("again", age=1)], full=False))
    assert rows(selection) == ["Runs", "other", "again", ">scout"]
    assert tiles(selection) == ["again", "other", "scout"]
    assert (selection.selected, selection.alerts) == (Key("run", "again"), {})


def test_reviewers_and_judges_sit_with_their_step():
    steps = [
        step("api", "working", review="scout", reviewer="second", in_review=True),
        step("try-1", "done", run="try-1", candidate_of="try"),
        step("try", "working", ["try-1"], kind="gate", candidates=("try-1",), pick="scout"),
    ]
    steps[2] = replace(steps[2], run=None, in_review=True, reviewer="judge")
    runs = [run("api", age=90, plan="checkout"), run("try-1", "idle", 80, plan="checkout")]
    selection = opened([*runs, run("chat", age=70)], [plan(steps)])
    judging = [reviewer("first", "api", "closed"), reviewer("second", "api")]
    selection.apply(update([*judging, reviewer("judge", "try")], full=False))
    shown = ["checkout", "api", ">second", "try-1", "try", ">judge", "Runs", "chat"]
    assert rows(selection) == shown
    assert tiles(selection) == ["api", "second", "try-1", "judge", "chat"]
    reopened = opened(selection.overview.runs.values(), [plan(steps)])
    assert tiles(reopened) == tiles(selection)
    assert [brief(each, None, NOW) for each in steps[::2]] == ["review", "pick"]

    selection.fold("checkout")
    assert rows(selection) == ["checkout", "Runs", "chat"]
    selection.select(Key("run", "judge"))
    assert rows(selection) == shown
    selection.filter_by("second")
    assert rows(selection) == ["checkout", "second"]


def test_only_a_pick_of_the_operators_is_an_alert():
    def with_pick(pick):
        join = step("try", "ready", ["try-1"], kind="gate", candidates=("try-1",), pick=pick)
        selection = opened(plans=[plan([step("try-1", "done", candidate_of="try"), join])])
        subject = selection.overview.subject(Key("step", "try", "checkout"))
        return len(selection.alerts), styles.mark(join, None)[0], standing(subject)

    assert with_pick("human") == (1, "◇", "Waits for your pick among try-1.")
    assert with_pick("first") == (0, "◎", "A candidate is about to be picked.")


def test_a_fan_out_has_a_row_before_it_has_steps():
    steps = [step("split", "working"), step("merge", needs=["split"])]
    selection = opened(plans=[plan(steps, pending=(FanOutView(name="port", source="split"),))])
    assert rows(selection) == ["checkout", "split", ">port", "merge"]
    selection.apply(update(plans=[plan([])], full=False))
    assert rows(selection) == ["checkout", "split", "merge"]


def test_ended_tiles_give_up_their_room_while_anything_is_live():
    runs = {name: run(name, age=90 - at) for at, name in enumerate("abcde")}

    def end(names, **fields):
        ended = [replace(runs[name], state=RunState.CLOSED, **fields) for name in names]
        selection.apply(update(ended, full=False))

    selection = opened(runs.values(), capacity=4)
    selection.select(Key("run", "b"))
    end("a")
    assert tiles(selection) == [*"ebcd"], "no live run is left on a second page"
    end("cd")
    assert tiles(selection) == [*"ebd"], "only the latest to end stays"
    end("e", outcome=Outcome.OK, unread=True)
    assert tiles(selection) == [*"ebd"], "and so does an unread result"


def test_landed_work_looks_different_and_a_lead_shows_what_its_subagents_left():
    def look(step_view, run_view):
        return styles.mark(step_view, run_view)[0], brief(step_view, run_view, NOW)

    done = run("fix", "closed", outcome=Outcome.OK, branch="heeler/fix", landing="unlanded")
    assert look(None, done) == ("✓", "to land")
    assert unlanded(done) == ["Its commits on heeler/fix have not landed."]
    assert look(None, replace(done, landing="landed")) == ("⇓", "landed")
    assert look(step("api", "verified", landing="landed"), None) == ("⇓", "landed")
    assert look(None, run("lead", "idle", unlanded_subagents=("fix",))) == ("●", "1 to land")
