"""A command meant for a pane that is gone reaches no other, and a lost socket comes back."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from heeler.supervisor import peers
from heeler.supervisor.system.tmux import Tmux
from support.waiting import until

GREETER = ["sh", "-c", "echo hello; exec cat"]


@pytest.mark.parametrize("successor", [True, False], ids=["id-reused", "no-server"])
def test_a_pane_is_gone_with_its_server(heeler, tmp_path, monkeypatch, successor):
    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    (message := tmp_path / "message").write_text("for the old one")

    async def story():
        tmux = Tmux(heeler.home.tmux_socket)
        old = await tmux.open_window("old", "tag1", GREETER)
        until(lambda: heeler.tmux("capture-pane", "-p", "-t", old.id), "its greeting")
        assert await tmux.printed(old) == "hello"
        await tmux.kill_server()
        if successor:
            assert (await tmux.open_window("new", "tag2", GREETER)).id == old.id

        assert await tmux.screen(old) is None
        assert await tmux.printed(old) is None
        assert await tmux.cursor_line(old) is None
        assert not await tmux.submit(old, message)
        await tmux.close_pane(old)
        assert bool(await tmux.find("tag2")) == successor

    asyncio.run(story())


def test_a_lost_socket_is_asked_for_until_there_is_room_but_never_of_a_new_server(
    heeler, monkeypatch
):
    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    tmux, signals = Tmux(heeler.home.tmux_socket), []

    def refused_once(process, number, send=psutil.Process.send_signal):
        signals.append(number)
        if len(signals) > 1:
            send(process, number)

    async def looked_at_meanwhile(*words, command=tmux._command):
        lines = await command(*words)
        if words[0] == "new-session":
            hidden = heeler.home.tmux_socket.rename(heeler.home.sockets / "not-yet")
            assert (await tmux.panes(), signals) == ([], [])
            hidden.rename(heeler.home.tmux_socket)
        return lines

    async def story():
        pane = await tmux.open_window("one", "tag", GREETER)
        heeler.home.tmux_socket.unlink()
        assert await tmux.find("tag") == pane
        await tmux.kill_server()

    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "send_signal", refused_once)
        patch.setattr(tmux, "_command", looked_at_meanwhile)
        asyncio.run(story())


def test_commands_that_queued_at_a_lost_socket_still_find_the_panes(heeler, monkeypatch):
    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    tmux = Tmux(socket := heeler.home.tmux_socket)

    def waiting():
        facts = (each.info for each in psutil.process_iter(["ppid", "cmdline", "status"]))
        ours = (each for each in facts if each["ppid"] == os.getpid())
        asleep = (each["cmdline"] for each in ours if each["status"] == psutil.STATUS_SLEEPING)
        return [words for words in asleep if "list-panes" in (words or ())]

    async def story():
        pane = await tmux.open_window("one", "tag", GREETER)
        (server := psutil.Process(tmux.pid)).suspend()
        try:
            finding = asyncio.gather(*(tmux.find("tag") for _ in range(4)))
            await asyncio.to_thread(until, lambda: len(waiting()) == 4, "four clients")
            socket.unlink()
            server.send_signal(signal.SIGUSR1)
        finally:
            server.resume()
        assert [each and each.id for each in await finding] == [pane.id] * 4
        await tmux.kill_server()

    asyncio.run(story())


def test_a_socket_that_is_deleted_as_its_server_starts_fails_no_run(heeler, monkeypatch):
    monkeypatch.setenv("HEELER_HOME", str(heeler.home.state))
    heeler.home.sockets.mkdir(parents=True, exist_ok=True)
    tmux = Tmux(socket := heeler.home.tmux_socket)

    async def open_and_delete(open_session=tmux._open_session):
        await open_session()
        socket.unlink()

    async def story():
        pane = await tmux.open_window("one", "tag", GREETER)
        assert await tmux.find("tag") == pane and not socket.stat().st_mode & 0o007
        await tmux.kill_server()

    monkeypatch.setattr(tmux, "_open_session", open_and_delete)
    asyncio.run(story())


def test_a_pane_that_has_yet_to_become_its_program_is_no_server(tmp_path):
    forks = "import os; os.fork() or (os.setsid(), print(flush=True)); os.read(0, 1)"
    command = [sys.executable, "-c", forks, f"-S{tmp_path}", "new-session", "placeholder"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as server:
        server.stdout.readline()
        assert [each.pid for each in peers.tmux_servers(tmp_path)] == [server.pid]
