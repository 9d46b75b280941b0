"""A step that waits for a reset shows the time, and the header how much is used."""

from datetime import timedelta

from msgspec.structs import replace

from heeler.supervisor.api.views import AllowanceView
from support import headless, scenes
from support.scenes import NOW, plan, run, step, update


def test_the_rail_shows_the_reset_and_the_header_the_allowances():
    reset = NOW + timedelta(hours=2)
    waiting = run("api", "idle", plan="checkout", step="api", outcome="failed")
    waiting = replace(waiting, limited_until=reset, waits_for_reset=True)
    steps = [step("api", "working", phase="running", run=waiting.id, reason="It waits, because")]
    told = [("claude", "5h", 100, reset), ("claude", "7d", 31.4, None), ("codex", "5h", 77, NOW)]
    allowances = [
        AllowanceView(agent=agent, window=window, used_percent=used, resets=resets)
        for agent, window, used, resets in told
    ]
    scene = update([waiting], [plan(steps)], allowances=tuple(allowances))

    async def story(pilot):
        until = f"until {reset.astimezone():%H:%M}"
        await headless.see(pilot, until, "claude 5h 100% 7d 31%", "It waits, because")
        assert not any(word in headless.shown(pilot.app) for word in ("77%", "error", "Failed"))

    headless.drive(scenes.cockpit(scene), story, scenes.MEDIUM)
