"""A command meant for a pane that is gone reaches no other."""

import asyncio

import pytest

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
