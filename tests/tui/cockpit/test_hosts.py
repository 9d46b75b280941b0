"""Runs on a host in the real cockpit, and `attach` and `open` for them, over real ssh."""

import shlex
import socket
import subprocess
import sys
from pathlib import Path

from heeler.supervisor.workspaces import ports
from support.hosts import Box

ECHO = 'seq 101 300; while read line; do echo "$line" >> heard; echo "got $line $(stty size)"; done'


def test_a_remote_tile_is_live_and_outlasts_its_links_silence(heeler, cockpit):
    box = Box(heeler, banner="Welcome!\n")
    heeler.shell('while read line; do echo "near $line"; done', "--name", "home")
    run = heeler.shell(ECHO, "--host", "box", "--name", "far")
    terminal = cockpit()
    terminal.see("far @box · shell", "300")
    terminal.type("/@box\r")
    terminal.see("1 found")
    terminal.type("z")
    terminal.see(without=["1 found"])
    # tmux may tell the pane's terminal of a new size some time after the window has it.
    panes = ("tmux", "-S", box.heeler.home.tmux_socket, "list-panes", "-aF", "#{pane_tty}")
    sizes = [("stty", "-F", tty, "size") for tty in subprocess.check_output(panes).split()]
    terminal.until(lambda: b"36 118\n" in map(subprocess.check_output, sizes))
    terminal.type("\rone\r")
    terminal.see("got one")
    terminal.paste("two\n")
    terminal.see("got two 36 118")
    terminal.press("C-]", "PPage")
    terminal.see("↑", "250")
    terminal.fill("H", "History", "/123")
    terminal.see("line 23 of")
    terminal.type("\rq")
    terminal.see("far @box", without=["History"])

    terminal.type("o")
    terminal.see("ctrl+] comes back", without=["far @box"])
    terminal.type("three\r")
    terminal.see("got three")
    terminal.press("C-]")
    terminal.see("far @box")

    terminal.type("\r")
    terminal.see("typing")
    box.freeze()
    terminal.type("on its way\r")
    terminal.see("silent since", "box is silent, so keys are dropped.")
    terminal.type("refused\r")
    terminal.press("C-]", "z", "Escape")
    terminal.see("home · shell")
    terminal.type("g\rlocal\r")
    terminal.see("near local")
    terminal.press("C-]")
    terminal.see("box silent")
    terminal.fill(":", "Palette", "hosts give up")
    terminal.see("Stop waiting for a host")
    terminal.fill("\r", "heeler hosts give-up", "")
    terminal.see_styled(r"(Name|Host).*box")
    terminal.press("Escape")

    box.mend()
    terminal.see("far @box", without=["silent", "give-up"])
    terminal.type("G\r")
    terminal.see("typing")
    heard = Path(heeler("status", run["id"])["cwd"], "heard")
    # Until the tile is connected again, keys are still refused.
    terminal.until(lambda: terminal.type("\r") or "\n\n" in heard.read_text())
    assert heard.read_text().split() == ["one", "two", "three"]


def test_attach_gives_the_terminal_back_when_the_link_is_cut(heeler, cockpit):
    box = Box(heeler)
    run = heeler.shell(ECHO, "--host", "box")
    heeler.until_screen(run, "300")
    terminal = cockpit("attach", run["id"])
    terminal.see("ctrl+] comes back", "300")
    terminal.type("\r~.\r")
    terminal.see("got ~. 39 120")
    box.cut()
    terminal.see("Cannot reach the host `box`", without=["ctrl+] comes back"])
    assert terminal.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}") == "00\n"


def test_open_runs_there_and_forwards_the_port_for_as_long_as_it_lasts(heeler, cockpit):
    box = Box(heeler, env=["SHARED"], variables={"EDITOR": "echo theirs", "SHELL": "/bin/sh"})
    server = (
        "import os, socket\n"
        "server = socket.create_server(('127.0.0.1', int(os.environ['HEELER_PORT'])))\n"
        "print('serving', os.environ['HEELER_PORT'], flush=True)\n"
        "while True: server.accept()[0].sendall(b'hello')"
    )
    run = heeler.shell(shlex.join([sys.executable, "-ISc", server]), "--host", "box")
    heeler.until_screen(run, "serving")
    folder = heeler("status", run["id"])["cwd"]
    assert folder.startswith(str(box.folder))

    script = 'echo "$PWD $SHARED ${SECRET-} $1"; exit 7'
    words = ("--", "sh", "-c", script, "-", "it's $x")
    done = heeler.cli(
        "open", run["id"], *words, env={"SHARED": "a 'b'", "SECRET": "s"}, code=7, real=True
    )
    assert done.stdout == f"{folder} a 'b'  it's $x\n"
    for ours, used in (("echo ours", "ours"), ("not-there --wait", "theirs")):
        done = heeler.cli("open", run["id"], "--editor", env={"VISUAL": ours}, real=True)
        assert done.stdout == f"{used} {folder}\n"

    opened = heeler("open", run["id"])
    assert (opened["host"], opened["path"]) == ("box", folder)
    with socket.create_connection(("127.0.0.1", opened["port"])) as connection:
        assert connection.recv(5) == b"hello"
    heeler("stop", opened["run"])
    assert not ports.is_served(opened["port"])

    terminal = cockpit()
    terminal.see("serving")
    terminal.type("!")
    terminal.see("on box", "typing")
    terminal.type('git commit -q --allow-empty -m "By hand" && echo "$((6 * 7))nd"\r')
    terminal.see("42nd")
    heeler("stop", run["id"], "--discard-incomplete", code=None)
    assert "is open in it" in heeler("status", run["id"])["retained"][0]["reason"]
    terminal.type("exit\r")
    heeler.until_run(run, state="closed")
    done = heeler.cli("open", run["id"], "--", "git", "log", "-1", "--format=%s", real=True)
    assert done.stdout == "By hand\n"
