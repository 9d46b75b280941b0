"""Newer versions of tmux, and a tmux that is replaced while Heeler's server runs.

A script on PATH gives the answers that tmux's source, and real pairs of 3.3a and 3.6a, give.
"""

import asyncio
import os
import signal

import pytest

from heeler.supervisor.system import processes, tmux_versions
from heeler.supervisor.system.tmux import Tmux
from heeler.tui.mirror.commands import Pane
from heeler.tui.mirror.panes import Mirror
from support.terminal import open_heeler
from support.waiting import until

NO_PID_WHEN_DEAD = """
pid='#{pane_pid}' if_alive='#{?pane_dead,,#{pane_pid}}'
for word; do
    case $word in *"$pid"*) word=${word%%"$pid"*}$if_alive${word#*"$pid"};; esac
    shift; set -- "$@" "$word"
done
"""
ANOTHER_VERSION = '[ "$1" = -V ] && { echo tmux 9.9; exit; }\n'
# 3.6a as a client of 3.3a gives plain commands, but cannot hand over its terminal.
NEWER = f"""{ANOTHER_VERSION}case " $* " in
    *" -C "*) exec sleep 600;;
    *" link-window "*) echo open terminal failed: not a terminal >&2; exit 1;;
esac"""
# 3.3a as a client of 3.6a.
OLDER = f"{ANOTHER_VERSION}echo server exited unexpectedly >&2; exit 1"


def install_tmux(heeler, script):
    program = heeler.folder / "programs/tmux"
    real = program.resolve()
    program.unlink()
    program.write_text(f'#!/bin/sh\n{script}\nexec {real} "$@"\n')
    program.chmod(0o700)


def faults(heeler):
    return [each for each in heeler("doctor", code=None)["checks"] if not each["ok"]]


async def mirror_until(heeler, pane, condition):
    mirror = Mirror(heeler.home.tmux_socket)
    mirror.show({pane: (40, 10)})
    running = asyncio.create_task(mirror.run())
    try:
        return await asyncio.to_thread(until, lambda: condition(mirror))
    finally:
        running.cancel()
        await asyncio.wait([running])


@pytest.fixture
def run(heeler, monkeypatch):
    monkeypatch.setenv("PATH", heeler.environment["PATH"])
    started = heeler.shell("echo Ready; read line; echo Got $line")
    heeler.until_screen(started, "Ready")
    return started


def test_a_run_finishes_though_its_dead_pane_has_no_pid(heeler):
    install_tmux(heeler, NO_PID_WHEN_DEAD)
    heeler.shell("exec cat")
    heeler.tmux("new-window", "-d", "true")
    until(lambda: "1" in heeler.tmux("list-panes", "-a", "-F", "#{pane_dead}"), "a dead pane")
    assert heeler.shell("echo Done.", "--wait")["result"] == "Done."


def test_nothing_is_pasted_into_a_dead_pane(heeler, tmp_path, monkeypatch):
    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    (message := tmp_path / "message").write_text("too late")

    async def story():
        tmux = Tmux(heeler.home.tmux_socket)
        pane = await tmux.open_window("brief", "tag", ["true"])
        until(lambda: heeler.tmux("display", "-p", "-t", pane.id, "#{pane_dead}") == "1")
        assert not await tmux.submit(pane, message)
        assert (await tmux.find("tag")).dead

    asyncio.run(story())


@pytest.mark.parametrize("replacement", [NEWER, OLDER], ids=["newer", "older"])
def test_tiles_and_runs_go_on_under_another_tmux_and_the_doctor_says_so(heeler, run, replacement):
    assert faults(heeler) == []
    pane = Pane(run["pane"], heeler.tmux("show", "-pv", "-t", run["pane"], "@heeler_tag"))
    install_tmux(heeler, replacement)

    def shown(mirror):
        return (frame := mirror.frame(pane)) and "Ready" in frame.lines[0] and not mirror.trouble

    asyncio.run(mirror_until(heeler, pane, shown))
    assert heeler.shell("echo New.", "--wait")["result"] == "New."
    [fault] = faults(heeler)
    assert "tmux 9.9 is installed, but Heeler's server still runs" in fault["detail"]
    assert "heeler shutdown" in fault["next"]
    heeler("shutdown")
    assert faults(heeler) == []


def test_attach_works_under_another_tmux(heeler, run):
    install_tmux(heeler, NEWER)
    with open_heeler(heeler, "attach", run["id"]) as terminal:
        terminal.see("Ready", "comes back")


def test_without_the_servers_program_the_cause_is_named_and_no_pane_counts_as_gone(
    heeler, run, monkeypatch
):
    """As on macOS, once Homebrew has removed the earlier version."""
    server = heeler("info")["tmux_pid"]
    monkeypatch.setattr(processes, "program", lambda pid: "/gone/tmux")
    install_tmux(heeler, OLDER)

    def explained(mirror):
        return "tmux 9.9 is installed" in mirror.trouble and f"`kill {server}`" in mirror.trouble

    asyncio.run(mirror_until(heeler, Pane(run["pane"], "tag"), explained))
    with pytest.raises(tmux_versions.Unreachable):
        asyncio.run(Tmux(heeler.home.tmux_socket).panes())

    os.kill(server, signal.SIGTERM)
    until(lambda: not tmux_versions.mismatch(heeler.home.tmux_socket), "the advice to work")
    heeler.until_run(run, state="lost")
