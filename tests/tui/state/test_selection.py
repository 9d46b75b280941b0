import pytest

from heeler.supervisor.model.runs import Outcome
from heeler.tui.state.overview import Key
from heeler.tui.state.selection import Selection
from support import scenes
from support.scenes import plan, run, step, update


def viewing(scene, capacity=4, wanted=None):
    view = Selection(wanted)
    view.capacity = capacity
    view.apply(scene)
    return view


def names(keys):
    return " ".join(key.name for key in keys)


def tiles(view):
    return "".join(key.name for key in view.tiles)


def test_an_ended_run_keeps_its_tile_until_the_page_is_full():
    view = viewing(update([run("a"), run("b"), run("c")]))
    view.apply(update([run("b", "closed"), run("d")], full=False))
    assert tiles(view) == "abcd"
    view.apply(update([run("e"), run("f")], full=False))
    assert tiles(view) == "aecdf"


def test_browsing_ended_runs_borrows_one_tile():
    view = viewing(update([run(name, "closed") for name in "abcdefg"]), capacity=9)
    assert tiles(view) == "defg"
    for name in "abc":
        view.select(Key("run", name))
        assert tiles(view) == f"defg{name}"


def test_a_selected_plan_brings_its_live_tile_to_the_front():
    steps = [step("a", "working"), step("b", "working")]
    view = viewing(update([run(name, plan="checkout") for name in "ab"], [plan(steps)]))
    view.select(Key("plan", "checkout"))
    assert view.in_front.name == "a"
    view.apply(update([run("a", "closed", plan="checkout")], full=False))
    assert view.in_front.name == "b"


def test_a_retry_runs_in_the_same_tile():
    steps = [step("a", "failed", run="a"), step("b", "working")]
    runs = [run("a", "closed", plan="checkout"), run("b", plan="checkout")]
    view = viewing(update(runs, [plan(steps)]))
    view.apply(update([], [plan([step("a", "ready")])], full=False))
    again = run("a2", age=1, plan="checkout", step="a")
    view.apply(update([again], [plan([step("a", "working", run="a2")])], full=False))
    assert tiles(view) == "ab"
    assert view.runs[view.tiles[0]].id == "a2"


def test_the_selection_follows_the_work_until_the_operator_chooses():
    view = viewing(update([run("a")]))
    view.apply(update([run("a", "closed"), run("b")], full=False))
    assert view.subject.name == "b"
    view.move(0)
    view.apply(update([run("b", "closed"), run("c")], full=False))
    assert view.subject.name == "b"


def test_tab_visits_alerts_by_urgency_and_then_comes_back():
    view = viewing(scenes.busy(), wanted="scout")
    visited = []
    for _ in range(5):
        view.next_alert()
        visited.append(view.subject.name)
    assert visited == ["web", "docs", "client", "auth-map", "scout"]


def test_a_result_is_unread_until_it_is_selected():
    view = viewing(update([run("a"), run("b")]))
    view.apply(update([run("b", "idle", outcome=Outcome.OK)], full=False))
    assert list(view.alerts) == [Key("run", "b")]
    view.next_alert()
    assert not view.alerts
    view.apply(update([run("b", "idle", outcome=Outcome.OK, turn=2)], full=False))
    assert list(view.alerts) == [Key("run", "b")]


def rail(view):
    return [(entry.gutter, entry.key.name) for entry in view.entries if entry.key]


def test_a_plan_nests_under_its_coordinator_and_a_sub_plan_under_its_goal():
    assert rail(viewing(scenes.team()))[:9] == [
        ("", "boss"),
        *(("  ", name) for name in ("checkout", "schema", "web")),
        *(("  │ │  ", name) for name in ("web", "cart", "pay")),
        *(("  ", name) for name in ("api", "ok")),
    ]


def test_a_question_is_an_alert_and_waiting_for_a_sub_plan_is_none():
    view = viewing(scenes.team())
    assert [key.name for key in view.alerts] == ["api", "pictures"]


def test_selecting_within_folded_plans_unfolds_them_all():
    view = viewing(scenes.team())
    view.fold("web")
    view.fold("checkout")
    view.select(pay := Key("step", "pay", "web"))
    assert pay in view.positions


def test_a_removed_plan_leaves_no_selection_tile_or_alert_behind():
    view = viewing(scenes.team(), wanted="pay")
    view.next_alert()
    view.typing = "api"
    alone = [run("web", "closed"), run("api", "stopping"), run("pay", "closed")]
    view.apply(update(alone, full=False, removed=["checkout", "web"]))
    assert view.selected == Key("run", "api")
    assert not view.can_go_back
    assert all(key in view.positions for key in (*view.tiles, *view.alerts))


def test_a_reshaped_plan_keeps_the_selection_and_the_tiles():
    steps = [step("a", "working"), step("b")]
    view = viewing(update([run("a", plan="checkout")], [plan(steps)]))
    view.select(selected := Key("step", "b", "checkout"))
    steps = [step("c"), step("b", needs=["c"]), steps[0]]
    view.apply(update([], [plan(steps)], full=False, reshaped=["checkout"]))
    assert [name for _, name in rail(view)] == ["checkout", "c", "b", "a"]
    assert (view.selected, tiles(view)) == (selected, "a")


@pytest.mark.parametrize(
    ("text", "rows", "tiles"),
    [
        ("WEB", "checkout web", "web"),
        ("checkout/cl", "checkout client", "client"),
        ("working pi", "checkout api web scout", "api web scout"),
        ("held", "checkout tests", ""),
    ],
)
def test_a_filter_narrows_the_rail_and_the_tiles_even_in_a_folded_plan(text, rows, tiles):
    view = viewing(scenes.busy(), capacity=9)
    view.fold("checkout")
    view.filter_by(text)
    assert (names(view.positions), names(view.shown_tiles)) == (rows, tiles)
    assert view.selected.name == rows.split()[1]


def test_a_filter_hides_neither_an_alert_nor_a_selection_that_stops_matching():
    view = viewing(scenes.busy(), capacity=9)
    view.filter_by("working api")
    ended = [run("api", "closed", plan="checkout")], [plan([step("api", "done")])]
    view.apply(update(*ended, False, alerts=None))
    assert (view.subject.name, view.matches) == ("api", 0)
    view.next_alert()
    assert names(view.positions) == "checkout web"
    view.go_back()
    assert names(view.positions) == "checkout api"


def test_folding_everything_moves_the_selection_to_its_top_plan():
    view = viewing(scenes.team())
    view.select(pay := Key("step", "pay", "web"))
    view.fold_all()
    assert view.selected == Key("plan", "checkout")
    assert all(key.kind != "step" for key in view.positions)
    view.fold_all()
    assert pay in view.positions


def test_a_wide_fan_of_chains_is_listed_chain_by_chain_in_few_lanes():
    view = viewing(scenes.large())
    assert names(view.positions).startswith("migrate survey port-00 test-00 port-01 test-01")
    rows = view.overview.plans["migrate"].rows
    assert sum(row.step is not None for row in rows) == 200
    assert max(len(row.text) for row in rows) <= 7
