"""Finding one's way among many steps, runs and repositories."""

import pytest

from heeler.tui.overview import Key
from heeler.tui.viewpoint import Viewpoint
from heeler.tui.widgets.lines import shortened
from heeler.tui.wording import standing
from support import scenes
from support.repos import make_repo
from support.scenes import plan, run, step, update


def viewing(scene):
    (view := Viewpoint()).capacity = 9
    view.apply(scene)
    return view


def names(keys):
    return " ".join(key.name for key in keys)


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
    view = viewing(scenes.busy())
    view.fold("checkout")
    view.filter_by(text)
    assert (names(view.positions), names(view.shown_tiles)) == (rows, tiles)
    assert view.selected.name == rows.split()[1]


def test_a_filter_hides_neither_an_alert_nor_a_selection_that_stops_matching():
    view = viewing(scenes.busy())
    view.filter_by("working api")
    view.apply(
        update([run("api", "closed", plan="checkout")], [plan([step("api", "done")])], False)
    )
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


@pytest.mark.parametrize(
    ("room", "said"),
    [(30, "Done: OK"), (40, "Done: Ran 3 tests in 0.1s · OK"), (1, "Done: OK")],
)
def test_a_script_is_summed_up_by_its_last_lines(room, said):
    printed = "a long line of noise\n" * 50 + "-----\nRan 3 tests in 0.1s\n\n=== OK ===\n"
    script = step("a", "done", kind="run", handoff=scenes.handoff(printed))
    view = viewing(update([], [plan([script])]))
    assert standing(view.overview.subject(Key("step", "a", "checkout")), room) == said


def test_a_long_result_is_shown_by_its_end(heeler, cockpit):
    heeler.shell("seq 5000; echo all $((6 * 7)) passed", "--wait")
    cockpit().see("5000 · all 42 passed")


def test_filter_by_keyboard(heeler, cockpit):
    steps = [{"name": name, "run": f"echo I am {name}; exec cat"} for name in ("quay", "dock")]
    heeler.start_plan(*steps)
    terminal = cockpit()
    terminal.see("I am quay", "I am dock")
    terminal.type("/qx")
    terminal.see("/ qx", "none found")
    terminal.type("\x7f")
    terminal.paste("ua")
    terminal.see("/ qua", "1 found", "┃I am quay", without=["dock"])
    terminal.press("Enter")
    terminal.see("esc clear filter")
    terminal.press("Escape")
    terminal.see("┃I am quay", "I am dock", without=["found"])


def test_one_key_shows_every_repository_and_their_alerts(heeler, cockpit):
    site = make_repo(heeler.folder / "site")
    heeler("plan", "run", heeler.plan_file({"name": "ship", "gate": "human"}), cwd=site)
    heeler.shell("echo here; exec cat", "--name", "local")
    terminal = cockpit()
    terminal.see("┃here", without=["ship"])
    terminal.press("E")
    terminal.see("all repositories", "── shop ─", "── site ─", "◇ 1")
    assert terminal.tmux("display", "-p", "#{window_bell_flag}") == "0\n"
    terminal.type("\ta\r")
    heeler.until_step("work/ship", status="done")
    terminal.press("E")
    terminal.see("shop · main", "┃here", without=["ship", "── site"])


def test_a_wide_fan_of_chains_is_listed_chain_by_chain_in_few_lanes():
    view = viewing(scenes.large())
    assert names(view.positions).startswith("migrate survey port-00 test-00 port-01 test-01")
    rows = view.overview.plans["migrate"].rows
    assert sum(row.step is not None for row in rows) == 200
    assert max(len(row.text) for row in rows) <= 7


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("short", "short"),
        ("port-the-module-47", "port-th…e-47"),
        ("注文注文注文注文一", "注文注 …文一"),
    ],
)
def test_a_long_name_keeps_its_end(name, shown):
    assert shortened(name, 12) == shown
