"""Finding one's way among many steps, runs and repositories."""

from support import headless, scenes
from support.repos import make_repo
from support.scenes import plan, step, update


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


def test_five_thousand_steps_can_be_walked_and_folded():
    steps = [step("s0", "done")]
    steps += [step(f"s{n}", needs=[f"s{max(0, n - 3)}"]) for n in range(1, 5000)]

    async def story(pilot):
        await headless.see(pilot, "1/5000")
        await pilot.press("G", "k")
        await headless.see(pilot, "s4999", "Waits for s4995.")
        await pilot.press("space")
        await headless.see(pilot, "▸ checkout")
        assert "s4999" not in headless.shown(pilot.app)

    headless.drive(scenes.cockpit(update([], [plan(steps)])), story, scenes.MEDIUM)


def test_sandboxed_work_is_marked():
    steps = [step("boxed", sandbox=True), step("free")]

    async def story(pilot):
        await headless.see(pilot, "boxed □", "free")
        assert "free □" not in headless.shown(pilot.app)

    headless.drive(scenes.cockpit(update([], [plan(steps)])), story, scenes.MEDIUM)
