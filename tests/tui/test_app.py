"""What any terminal program owes its user, whatever surrounds it."""

import re
import subprocess
import sys

import pytest

from support.heeler import PROGRAM, alive
from support.terminal import Terminal, open_heeler

_SIZE = "while read _; do echo size $(stty size).; done"


def test_without_colour_the_selection_typing_and_a_match_still_show(heeler, cockpit):
    heeler.shell(r"printf '\033[31mred \033[38;2;1;2;3;44mblue\033[m\n'; exec cat")
    heeler.start_plan({"name": "ok", "gate": "human"})
    terminal = cockpit(size=(80, 24), env={"NO_COLOR": "1"})
    for keys, shown in [
        ("", "┃red blue"),
        ("\r", "║red blue"),
        ("\x1d/ok", "▌◇  ok"),
        ("\x03a", "Approve work/ok?"),
        ("\x1b", "Waits for your approval."),
        ("?", "Keys and glyphs"),
        ("q", "a approve"),
        ("GH", "History"),
        ("/blue\r", "n older"),
    ]:
        if keys:
            terminal.type(keys)
        terminal.see(shown, without=["Approve work/ok?"] * (keys == "\x1b"))
        assert not re.search(r"\x1b\[(\d+;)*([34][0-8]|9[0-7])[;m]", terminal.screen(color=True))
    terminal.see_styled(r"\x1b\[(\d+;)*7m(\x1b\[\d+m)*blue")


def test_resizing_keeps_the_selection_and_the_keyboard(heeler, cockpit):
    for name in "abcde":
        heeler.shell(_SIZE, "--profile", "scout", "--name", name)
    terminal = cockpit(size=(200, 50))
    terminal.see("5 working")
    terminal.type("G\r")
    for size, seen in [((80, 24), "page 5/5"), ((20, 6), ""), ((120, 40), "page 2/2")]:
        terminal.resize(*size)
        terminal.see("║", seen)
    terminal.until(lambda: terminal.press("Enter") or "size 28 86." in terminal.screen())
    terminal.see("╔ e ", "ctrl+] comes back")


@pytest.fixture
def nested(heeler):
    """The operator's own tmux with its default settings, in a terminal."""
    socket = heeler.home.sockets / "own"
    # As two words, the command needs no shell, which the user who tests may not have.
    command = ["tmux", "-u", "-S", str(socket), "-f", "/dev/null", "new", "env", PROGRAM]
    heeler("info")
    with Terminal(["-u", "TMUX", *command], cwd=heeler.repo, env=heeler.environment) as terminal:
        yield terminal


def test_inside_another_tmux_typing_pasting_and_attaching_work(heeler, nested):
    heeler.shell("stty raw -echo; printf listening; exec cat -v", "--name", "inner")
    nested.see("┃listening", "[0] 0:")
    nested.type("\rone\x10")
    nested.see("listeningone^P")
    nested.paste("two")
    nested.see("one^Ptwo")
    nested.press("C-]", "o")
    nested.see("ctrl+] comes back", "[0] 0:", without=["Cockpit", "TYPING"])
    nested.type("three")
    nested.see("twothree")
    nested.press("C-]")
    nested.see("q quit", "┃listeningone^Ptwothree")
    assert heeler.tmux("list-sessions", "-F", "#S") == "heeler"


def test_of_two_cockpits_the_one_that_types_sizes_the_pane(heeler, cockpit):
    run = heeler.shell(_SIZE)
    large, small = cockpit(), cockpit(size=(80, 24))
    for terminal in (large, small):
        terminal.see("enter type")
        terminal.press("Enter")
    for terminal, size in [(large, "size 28 86."), (small, "size 14 50."), (large, "size 28 86.")]:
        terminal.until(
            lambda terminal=terminal, size=size: (
                terminal.press("Enter") or heeler("peek", run["id"])["screen"].endswith(size)
            )
        )
    small.press("C-]", "q")
    small.until(lambda: not alive(small.process.pid))
    large.type("still here")
    large.see("║still here")


def test_a_restart_of_the_supervisor_keeps_the_place_and_rings_no_old_alert(heeler, cockpit):
    steps = [{"name": f"s{number}", "run": "exec cat"} for number in range(3)]
    heeler.start_plan(*steps, {"name": "ok", "gate": "human"})
    terminal = cockpit()
    terminal.see("3 working", "◇ 1")
    terminal.type("/s2\rm")
    terminal.see("Message s2")
    terminal.type("half a")

    heeler.kill_supervisor()
    terminal.until(heeler.supervisor_listens)
    heeler.shell("exec cat")
    terminal.type(" thought\r")

    terminal.see("4 working", "/ s2", without=["Reconnecting", "Message s2"])
    assert heeler("message", "inbox", "work/s2")["messages"][0]["body"] == "half a thought"
    assert terminal.tmux("display", "-p", "#{window_bell_flag}") == "0\n"


@pytest.mark.parametrize("hangup", ["", "trap '' HUP;"], ids=["signalled", "unsignalled"])
def test_it_ends_with_its_terminal(heeler, hangup):
    run = heeler.shell("exec yes busy")
    command = ["sh", "-c", f"{hangup} {PROGRAM}; :"]
    with Terminal(command, cwd=heeler.repo, env=heeler.environment) as terminal:
        terminal.see("┃busy")
        started = [process.pid for process in terminal.process.children(recursive=True)]
        terminal.close()
        terminal.until(lambda: not any(map(alive, started)) and not heeler.tmux("list-clients"))
    assert heeler("status", run["id"])["state"] == "working"


def test_the_first_frame_waits_for_no_form_and_no_other_screen():
    script = "import sys, heeler.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    later = ("review", "board", "recovery", "forms")
    assert "heeler.tui.cockpit.screen" in loaded
    assert not {f"heeler.tui.{name}" for name in later} & set(loaded)


def test_the_cockpit_says_that_the_supervisor_is_frozen_and_stays_usable(heeler):
    run = heeler.shell("exec cat", "--name", "parrot")
    (heeler.folder / "sitecustomize.py").write_text(
        "from heeler.supervisor import peers\npeers.SILENT_SECONDS = 2"
    )
    pid = heeler("info")["supervisor_pid"]
    with open_heeler(heeler, env={"PYTHONPATH": str(heeler.folder)}, fork=True) as cockpit:
        cockpit.see("parrot")
        with heeler.supervisor_frozen():
            cockpit.see(f"(pid {pid}) is suspended")
            heeler.press(run, "-l", "Still alive")
            cockpit.see("Still alive")
            cockpit.type("?")
            cockpit.see("Keys and glyphs")
            cockpit.type("?")
            cockpit.see(f"kill -CONT {pid}", without=["Keys and glyphs"])
        cockpit.see("parrot", without=["is suspended"])
