"""The mirror against real tmux panes."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import psutil
import pytest

from heeler.tui.mirror import polling
from heeler.tui.mirror.commands import Pane
from heeler.tui.mirror.control import Control
from heeler.tui.mirror.panes import Mirror
from heeler.tui.mirror.polling import next_look
from support.heeler import alive
from support.terminal import Terminal

TAG = "a,tag}#{pid}"
PANE = Pane("%0", TAG)
RECORD = "stty raw -echo; printf '\\033[?1h\\033[?2004hready'; exec cat > received"


@pytest.fixture
def host(tmp_path):
    """Starts a script in a pane, the way that a run's would be."""
    hosts = []

    def start(script):
        hosts.append(Terminal(["sh", "-c", script], cwd=tmp_path, env=os.environ))
        hosts[-1].tmux("rename-session", "heeler", ";", "set", "-p", "@heeler_tag", TAG)
        return hosts[-1]

    yield start
    for each in hosts:
        each.__exit__()


@asynccontextmanager
async def mirroring(socket, size=(40, 10)):
    mirror = Mirror(socket)
    mirror.show({PANE: size})
    running = asyncio.create_task(mirror.run())
    try:
        yield mirror
    finally:
        running.cancel()
        await asyncio.wait([running])


async def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)
    return found


async def showing(mirror, text):
    def frame():
        found = mirror.frame(PANE)
        return found if found and text in "\n".join(found.lines) else None

    return await eventually(frame)


def received(host, tmp_path, send):
    """The bytes that a program in the pane reads."""
    terminal = host(RECORD)
    file = tmp_path / "received"

    async def story():
        async with mirroring(terminal.socket) as mirror:
            await showing(mirror, "ready")
            send(mirror, terminal)
            mirror.press(PANE, "§")
            await eventually(lambda: file.exists() and file.read_bytes().endswith("§".encode()))

    asyncio.run(story())
    return file.read_bytes().decode().removesuffix("§")


def test_a_pane_is_sized_to_its_tile_and_shown_with_its_cursor(host):
    terminal = host("printf '\\033[31m注文\\033[m'; exec cat")

    async def story():
        async with mirroring(terminal.socket) as mirror:
            await showing(mirror, "\x1b[31m注文")
            await eventually(lambda: mirror.frame(PANE).window == (40, 10))
            assert (len(mirror.frame(PANE).lines), mirror.frame(PANE).cursor) == (10, (4, 0))

    asyncio.run(story())


def test_a_frame_from_before_a_reclaim_does_not_settle_the_size(host, monkeypatch):
    terminal = host("exec cat")
    request = Control.request

    async def story():
        async with mirroring(terminal.socket) as mirror:

            def attach_and_return(_):
                terminal.resize(70, 20)
                terminal.type("back")
                terminal.see("back")
                mirror.reclaim()

            def overtaken(control, commands):
                monkeypatch.setattr(Control, "request", request)
                answer = request(control, commands)
                answer.add_done_callback(attach_and_return)
                return answer

            await eventually(lambda: (frame := mirror.frame(PANE)) and frame.window == (40, 10))
            monkeypatch.setattr(Control, "request", overtaken)
            await showing(mirror, "back")
            await eventually(lambda: mirror.frame(PANE).window == (40, 10))

    asyncio.run(story())


def test_keys_arrive_byte_for_byte_and_arrows_follow_the_panes_mode(host, tmp_path):
    keys = [*"a;'\"$#é注\x00\x03\x10\x11\x1b\t\r\x7f", "\x1bb", "\x1b\r", "\x1b[13;2u", "\x1b[1;5C"]

    def send(mirror, _):
        for key in [*keys, "\x1b[A"]:
            mirror.press(PANE, key)

    assert received(host, tmp_path, send) == "".join(keys) + "\x1bOA"


@pytest.mark.parametrize("too_long", [False, True])
def test_keys_typed_before_the_first_frame_wait_for_the_connection(
    host, tmp_path, monkeypatch, too_long
):
    terminal = host(RECORD)
    terminal.see("ready")
    file = tmp_path / "received"

    async def story():
        async with mirroring(terminal.socket) as mirror:
            assert mirror.press(PANE, "a") and mirror.paste(PANE, "b")
            if too_long:
                monkeypatch.setattr(polling, "_STALE", -1)
            assert mirror.press(PANE, "c") != too_long
            await showing(mirror, "ready")
            assert mirror.press(PANE, "§")
            await eventually(lambda: file.exists() and file.read_bytes().endswith("§".encode()))

    asyncio.run(story())
    assert file.read_text() == ("§" if too_long else "a\x1b[200~b\x1b[201~c§")


def test_a_paste_arrives_whole_and_cannot_end_itself(host, tmp_path):
    text = "-n ~ $HOME #(touch x) \\ \" ' ; %end 注 " * 6000

    def send(mirror, _):
        mirror.paste(PANE, f"{text}\r\none\x1b[201~\x03two\n")

    expected = f"\x1b[200~{text}\rone␛[201~two\r\x1b[201~"
    assert received(host, tmp_path, send) == expected


def test_copy_mode_does_not_swallow_keys(host, tmp_path):
    def send(mirror, terminal):
        terminal.tmux("copy-mode")
        mirror.press(PANE, "k")

    assert received(host, tmp_path, send) == "k"


def test_a_pane_with_another_tag_gets_nothing(host, tmp_path):
    def send(mirror, _):
        for stranger in (Pane("%0", "earlier"), Pane("%9", TAG)):
            mirror.press(stranger, "x")
            mirror.paste(stranger, "y")

    assert received(host, tmp_path, send) == ""


def test_pasting_into_a_dead_pane_does_not_crash_tmux(host):
    terminal = host("echo ready; read line")

    async def story():
        async with mirroring(terminal.socket) as mirror:
            await showing(mirror, "ready")
            mirror.press(PANE, "\r")
            await eventually(lambda: terminal.tmux("display", "-p", "#{pane_dead}") == "1\n")
            mirror.paste(PANE, "too late")
            mirror.show({PANE: (33, 9)})
            await eventually(lambda: mirror.frame(PANE).window == (33, 9))

    asyncio.run(story())


def test_a_page_of_history_holds_still_while_output_goes_on(host):
    terminal = host("stty -echo; seq 100; read line; seq 101 200; exec cat")

    async def story():
        async with mirroring(terminal.socket) as mirror:
            await showing(mirror, "100")
            await eventually(lambda: mirror.frame(PANE).window == (40, 10))
            mirror.scroll(PANE, -50)
            page = await showing(mirror, "42")
            assert [line.strip() for line in page.lines] == [str(n) for n in range(42, 52)]
            terminal.press("Enter")
            await eventually(lambda: mirror.frame(PANE).back == 150)
            assert mirror.frame(PANE).lines == page.lines
            mirror.scroll(PANE, 10)
            await showing(mirror, "61")
            mirror.scroll(PANE, None)
            await showing(mirror, "200")

    asyncio.run(story())


def test_it_waits_for_tmux_and_follows_a_new_server(host, tmp_path, monkeypatch):
    socket = tmp_path / "tmux"
    monkeypatch.chdir(tmp_path)

    async def story():
        async with mirroring(socket.relative_to(tmp_path)) as mirror:
            for word in ("first", "second"):
                await asyncio.sleep(0)
                terminal = host(f"echo {word}; exec cat")
                socket.symlink_to(terminal.socket)
                await showing(mirror, word)
                await asyncio.to_thread(terminal.close)
                socket.unlink()

    asyncio.run(story())


def test_a_killed_mirror_leaves_no_client(host):
    terminal = host("exec yes")
    program = (
        "import asyncio, sys\n"
        "from heeler.tui.mirror import commands, panes\n"
        "mirror = panes.Mirror(sys.argv[1])\n"
        "mirror.show({commands.Pane('%0', sys.argv[2]): (200, 200)})\n"
        "mirror.on_frames = lambda panes: print(flush=True)\n"
        "asyncio.run(mirror.run())"
    )
    command = [sys.executable, "-P", "-c", program, terminal.socket, TAG]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as mirror:
        mirror.stdout.readline()
        children = [child.pid for child in psutil.Process(mirror.pid).children()]
        mirror.kill()
    assert children
    terminal.until(lambda: not terminal.tmux("list-clients") and not any(map(alive, children)))


def test_quiet_panes_and_those_in_a_crowd_are_looked_at_less_often():
    def looks_in_a_second(changed, typed, in_a_crowd=False):
        now, count = 1000.0, 0
        while (now := next_look(now, changed, typed, in_a_crowd=in_a_crowd)) <= 1001.001:
            count += 1
        return count

    assert looks_in_a_second(changed=1000, typed=1000) > 30
    assert looks_in_a_second(changed=1000, typed=0) == 10
    assert looks_in_a_second(changed=1000, typed=0, in_a_crowd=True) == 5
    assert looks_in_a_second(changed=1000, typed=1000, in_a_crowd=True) > 30
    assert looks_in_a_second(changed=0, typed=0) <= 3
