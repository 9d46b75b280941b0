"""What an operator does, done by keyboard to the real program in a real terminal."""

import os
import re
import shutil
import signal

import pytest

from support.heeler import alive
from support.repos import commits

RECORD = "stty raw -echo; printf '\\033[?2004hlistening'; exec cat > {}"


def shell(heeler, name="sh"):
    """An interactive shell."""
    run = heeler("start", "--agent", "shell", "--name", name, env={"PS1": "ready> "})
    heeler.until_screen(run, "ready>")
    return heeler("status", run["id"])


def typing_into(terminal):
    terminal.see("ready>", "enter type")
    terminal.press("Enter")
    terminal.see("TYPING")
    return terminal


def window_size(heeler, run):
    return heeler.tmux("display", "-p", "-t", run["pane"], "#{window_width}x#{window_height}")


@pytest.mark.real_processes
def test_watch_a_plan_and_approve_its_gate(heeler, cockpit):
    terminal = cockpit()
    terminal.see("Nothing is running", "shop · main")
    latch = heeler.latch("fan")
    heeler.start_plan(
        {"name": "base", "run": commits("base")},
        {"name": "left", "needs": ["base"], "run": f"echo on the left; {latch.script}"},
        {"name": "right", "needs": ["base"], "run": f"printf '\\033[31m右\\033[m'; {latch.script}"},
        {"name": "ok", "needs": ["left", "right"], "gate": "human"},
        {"name": "last", "needs": ["ok"], "run": "echo $((6 * 7)) shipped"},
    )
    terminal.see("├─╮", "◐ │  left", "│ ◐  right", "├─╯", "on the left", "1/5")
    terminal.see_styled(r"\x1b\[31m(\x1b\[49m)?右")
    terminal.press("G", "k")
    terminal.see("Waits for left, right.")
    terminal.press("a")
    terminal.see("ok is not open for approval.")

    latch.open()
    terminal.see("Waits for your approval.", "◇ 1")
    terminal.type("aship it\r")
    terminal.see("5/5", "42 shipped", "last screen")
    assert heeler("step", "show", "work/ok")["handoff"]["summary"] == "ship it"


def test_reject_a_gate(heeler, cockpit):
    heeler.start_plan({"name": "ok", "gate": "human"}, {"name": "b", "needs": ["ok"], "run": ":"})
    terminal = cockpit()
    terminal.see("A reject")
    terminal.type("Anot [b]yet\r")
    terminal.see("not [b]yet", "⊘")
    assert heeler("step", "show", "work/ok")["status"] == "failed"


def test_every_key_and_paste_reaches_the_pane(heeler, cockpit):
    file = heeler.folder / "received"
    heeler.shell(RECORD.format(file))
    terminal = cockpit()
    terminal.see("┃listening")
    expected = ""

    def arrives(text):
        nonlocal expected
        expected += text
        terminal.until(
            lambda: file.exists() and file.read_bytes().decode() == expected, repr(expected)
        )

    terminal.type("\rqx?é注")
    arrives("qx?é注")
    for key in (*"\x1b\t\r\x7f\x03\x10\x11\x13\x1a", "\x1bb", "\x1b\r", "\x1b[13;2u", "\x1b[Z"):
        terminal.type(key)
        arrives(key)
    terminal.press("S-Enter")
    arrives("\x1b[13;2u")
    terminal.type("\x1b[200~one\r\x1b[201~q\x1dtwo\x1b[201~")
    arrives("\x1b[200~one\r␛[201~qtwo\x1b[201~")

    terminal.type("\x1d?")
    terminal.see("Keys and glyphs")
    arrives("")


def test_keys_meant_for_an_agent_that_ended_are_not_taken_for_commands(heeler, cockpit):
    shell(heeler)
    terminal = typing_into(cockpit())
    terminal.type("exit\r")
    terminal.see("takes no more keys")
    terminal.type("q\x1d")
    terminal.see("q quit")
    terminal.press("Enter")
    terminal.see("sh has ended")


@pytest.mark.skipif(not shutil.which("vim"), reason="vim is not installed")
def test_edit_a_file_with_vim_and_read_the_diff(heeler, cockpit):
    shell(heeler)
    terminal = typing_into(cockpit())
    terminal.type("vim -u NONE -N README.md\r")
    terminal.see("║A shop.", "║~")
    terminal.type("oIt sells hats")
    terminal.see("-- INSERT --")
    terminal.press("Left", "Left", "Left", "DC", "c", "Escape")
    terminal.see("It sells hcts", without=["-- INSERT --"])
    terminal.type("ra:wq\r")
    terminal.see("ready>", without=["║~"])
    terminal.press("C-]", "d")
    terminal.see("README.md", "2 + It sells hats")
    terminal.press("Escape")
    terminal.see("d diff")


@pytest.mark.skipif(not shutil.which("less"), reason="less is not installed")
def test_page_with_less_and_through_history(heeler, cockpit):
    shell(heeler)
    terminal = typing_into(cockpit())
    terminal.type("seq -f 'line %g.' 500 | less\r")
    terminal.see("║line 1.")
    terminal.press("NPage", "Down")
    terminal.see("║line 40.", without=["║line 2."])
    terminal.type("/line 333\r")
    terminal.see("║line 334.")
    terminal.type("q")
    terminal.see("ready>", without=["line 334."])

    terminal.type("seq -f 'row %g.' 100\r")
    terminal.see("row 100.")
    terminal.press("C-]", "PPage")
    terminal.see("row 60.", "↑ ", without=["row 100."])
    terminal.press("NPage")
    terminal.see("row 100.", without=["↑ "])


def test_zoom_attach_and_resize_each_size_the_pane(heeler, cockpit):
    run = shell(heeler)
    terminal = cockpit()

    def sized(size):
        terminal.until(lambda: window_size(heeler, run) == size, size)

    sized("86x28")
    terminal.press("z")
    sized("118x36")
    terminal.press("z")
    sized("86x28")

    terminal.press("o")
    terminal.see("ctrl+] comes back", without=["q quit"])
    sized("120x39")
    terminal.type("echo $((6 * 7)) attached\r")
    terminal.see("42 attached")
    terminal.press("C-]")
    terminal.see("q quit", "┃42 attached")
    sized("86x28")

    terminal.resize(80, 24)
    sized("50x14")
    terminal.type("\recho $((6 * 9)) again\r")
    terminal.see("54 again")


def test_someone_who_is_attached_keeps_their_size(heeler, cockpit):
    run = shell(heeler)
    cockpit("attach", run["id"], size=(100, 30)).see("ctrl+] comes back")
    terminal = cockpit()
    terminal.see("attached elsewhere")
    terminal.type("z\recho $((6 * 7)) typed\r")
    terminal.see("42 typed")
    assert window_size(heeler, run) == "100x29"


def test_start_a_run_and_stop_it(heeler, cockpit):
    heeler.agent("parrot", 'sed "s/^/heard /" "$1"; touch unsaved; exec cat')
    heeler.configure('[profiles.worker]\nagent = "parrot"')
    terminal = cockpit()
    terminal.see("n new")
    terminal.type("nfirst line\nsecond line")
    terminal.see("New run", "second line")
    terminal.press("Tab", "Tab", "Tab")
    terminal.see("Name")
    terminal.type("polly\r")
    terminal.see("heard first line", "heard second line", "polly · parrot")
    run = heeler("status", "polly")

    terminal.press("x")
    terminal.see("Stop polly?")
    terminal.press("Escape")
    terminal.see(without=["Stop polly?"])
    assert alive(run["pid"])
    terminal.press("x", "Enter")
    terminal.see("polly is retained", "last screen", "heard first line")
    assert not alive(run["pid"])


def test_a_refused_start_keeps_the_task(heeler, cockpit):
    heeler.configure('[agents.absent]\ncommand = ["no-such-program"]')
    heeler.configure('[profiles.worker]\nagent = "absent"')
    terminal = cockpit()
    terminal.see("n new")
    terminal.type("nmy long task\r")
    terminal.see("no-such-program", "my long task")


def test_find_a_failure_read_its_evidence_and_retry(heeler, cockpit):
    mended = heeler.folder / "mended"
    shell(heeler)
    terminal = cockpit()
    terminal.see("ready>")
    terminal.press("g")
    heeler.start_plan({"name": "check", "run": ":", "verify": f"echo $((6 * 7))nd; ls {mended}"})
    terminal.see("✗ 1")
    terminal.press("Tab", "[")
    terminal.see("42nd", "r retry")
    mended.touch()
    terminal.press("r")
    terminal.see("✦  check", "1/1")
    terminal.press("[", "[")
    terminal.see("verified")
    terminal.press("Tab")
    terminal.see("╭ sh ─")


def test_nine_tiles_to_a_page(heeler, cockpit):
    steps = [{"name": f"s{n}", "run": f"echo tile $(({n} + 100)); exec cat"} for n in range(10)]
    heeler.start_plan(*steps, parallel=10)
    terminal = cockpit(size=(200, 50))
    terminal.see("page 1/2")
    terminal.until(lambda: len(re.findall(r"tile 1\d\d", terminal.screen())) == 9)
    first_page = re.findall(r"tile 1\d\d", terminal.screen())
    (hidden,) = {f"tile {100 + n}" for n in range(10)} - set(first_page)
    terminal.press("h")
    terminal.see("page 2/2", hidden, without=first_page)
    terminal.press(">")
    terminal.see("page 1/2", *first_page)


@pytest.mark.real_processes
def test_help_palette_and_quit(heeler, cockpit):
    run = shell(heeler)
    shell(heeler, "other")
    terminal = cockpit(size=(80, 24), env={"NO_COLOR": "1"})
    terminal.see("ready>")
    assert not re.search(r"\x1b\[[34][0-8]", terminal.screen(color=True))
    terminal.press("?")
    terminal.see("Type into the pane")
    terminal.press("Escape")
    terminal.see("q quit")
    terminal.type("\x10other\r")
    terminal.see("┏ other", without=["Palette"])
    terminal.type("\x10quit\r")
    terminal.until(lambda: not alive(terminal.process.pid))
    assert alive(run["pid"])
    terminal.until(lambda: not heeler.tmux("list-clients"))


def test_typing_goes_on_while_the_supervisor_is_killed(heeler, cockpit):
    shell(heeler)
    terminal = typing_into(cockpit())
    killed = heeler("info")["supervisor_pid"]
    os.kill(killed, signal.SIGKILL)
    terminal.type("echo $((6 * 7)) alive\r")
    terminal.see("42 alive")
    terminal.until(lambda: not alive(killed) and heeler.supervisor_listens())
    heeler.shell("echo $((6 * 9)) after; exec cat")
    terminal.see("54 after", "42 alive", without=["Reconnecting"])


def test_a_shutdown_is_shown_and_not_undone(heeler, cockpit):
    shell(heeler)
    terminal = cockpit()
    terminal.see("ready>")
    heeler("shutdown")
    terminal.see("Heeler was shut down.")
    terminal.press("]", "]")
    terminal.until(lambda: terminal.screen().count("Heeler was shut down.") == 2)
    assert not heeler.supervisor_listens()
    heeler.shell("echo $((6 * 9)) after; exec cat")
    terminal.see("54 after", without=["Heeler was shut down."])


def test_the_mouse_selects_and_scrolls(heeler, cockpit):
    shell(heeler)
    heeler.shell("seq -f 'row %g.' 100; exec cat", "--name", "rows")
    terminal = cockpit()
    lines = terminal.see("row 100.", "┏ sh").split("\n")
    y = next(y for y, line in enumerate(lines, 1) if "row 100." in line)
    terminal.type(f"\x1b[<0;100;{y}M\x1b[<0;100;{y}m\x1b[<64;100;{y}M")
    terminal.see("┏ rows", "↑ 3 of", without=["row 100."])


def test_it_carries_on_when_tmux_dies(heeler, cockpit):
    heeler.start_plan({"name": "long", "run": "echo $((6 * 7)) pid $$; exec cat"})
    terminal = cockpit()
    first = re.search(r"42 pid \d+", terminal.see("42 pid"))[0]
    heeler.tmux("kill-server")
    terminal.see("r retry")
    terminal.press("r")
    terminal.see("42 pid", "enter type", without=[first])


def test_a_warning_about_storage_shows_for_as_long_as_it_holds(heeler, cockpit):
    terminal = cockpit()
    terminal.see("Nothing is running")
    (folder := heeler.home.state / "set-aside").mkdir()
    (folder / "runs-1.txt").write_text("The record `r1` is damaged.")
    terminal.see("The record `r1` is damaged.")
    shutil.rmtree(folder)
    terminal.see("Nothing is running", without=["is damaged"])
