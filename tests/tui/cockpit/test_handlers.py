"""A pane's history, the clipboard, a shell beside it, and the mouse inside it."""

import json
import shutil
from pathlib import Path

import pytest

from support.puppets import Puppet
from support.repos import commits


@pytest.fixture
def copied(heeler):
    file = heeler.folder / "clipboard"
    heeler.configure(f"[cockpit]\nclipboard = {json.dumps(['tee', str(file)])}")
    return lambda terminal, text: terminal.until(
        lambda: file.exists() and file.read_text() == text, repr(text)
    )


@pytest.mark.parametrize("then", ["exec cat", "exit"], ids=["live", "ended"])
def test_search_the_history_and_copy_from_it(heeler, cockpit, copied, then):
    run = heeler.shell(f"seq -f 'row %g.' 3000; printf '%0200d\\n' 7; {then}")
    heeler.until_run(run, state="closed" if then == "exit" else "working")
    terminal = cockpit(size=(80, 24))
    terminal.see("0007")
    terminal.press("H")
    terminal.see("History", "line 3001 of 3001")
    terminal.press("y")
    copied(terminal, f"{7:0200}")
    terminal.type("/row 12\r")
    terminal.see("▌ row 1299.", "111 of 111 found")
    terminal.type("Nvjjy")
    copied(terminal, "row 12.\nrow 13.\nrow 14.")
    terminal.press("Escape")
    terminal.see("/ search")
    terminal.type("qH/row 77.\r")
    terminal.see("▌ row 77.", "1 of 1 found")


def test_an_agents_history_has_its_prompts_and_results(heeler, puppets):
    run = Puppet.start(heeler, task="Count the hats.")
    run.answer("There are nine.")
    heeler("wait", run.id)
    history = heeler("peek", run.id, "--history")["screen"]
    assert history.index("Count the hats.") < history.index("nine.") < history.index("## Screen")


def test_copy_a_branch_and_a_whole_result(heeler, cockpit, copied):
    run = heeler.shell("seq 3000", "--wait")
    terminal = cockpit()
    terminal.see("last screen")
    terminal.type("y\r")
    copied(terminal, run["branch"])
    terminal.type("yresult\r")
    copied(terminal, run["result"])


def test_a_gates_work_is_tried_in_a_tile_and_junk_is_thrown_away_in_recovery(heeler, cockpit):
    gate = {"name": "ship", "gate": "human", "needs": ["build"]}
    heeler.run_plan({"name": "build", "run": commits("made", "first-draft")}, gate, code=5)
    terminal = cockpit(env={"SHELL": "/bin/sh", "PS1": "mine> ", "EDITOR": "echo edits"})
    terminal.see("a approve")
    terminal.type("3V")
    terminal.see("edits /")
    terminal.see("mine>")
    terminal.type("cat made; touch junk\r")
    terminal.see("first-draft")
    terminal.type("exit\r")
    worktree = Path(heeler.until_run("open work/ship", state="retained")["worktree"])
    terminal.press("C-]")
    terminal.see("q quit")
    terminal.press("4")
    terminal.see("T throw away")
    terminal.type("T\r")
    terminal.see("uncommitted changes to junk")
    terminal.press("Enter")
    terminal.see("It is in the trash.")
    assert not worktree.exists()

    terminal.type(":first-draft")
    terminal.see("work/build")
    terminal.press("Enter")
    terminal.see("last screen")


def test_a_shell_that_cannot_start_is_named(cockpit):
    terminal = cockpit(env={"SHELL": "/no/such/shell"})
    terminal.see("Nothing is running")
    terminal.press("!")
    terminal.see("Cannot run $SHELL, which is /no/such/shell")


def test_a_full_screen_program_gets_the_wheel_always_and_clicks_while_typing(heeler, cockpit):
    heeler.shell(r"stty raw -echo; printf '\033[?1049h\033[?1002h\033[?1006h>'; exec cat -v")
    terminal = cockpit()
    terminal.see("┃>")
    click = "\x1b[<0;40;5M\x1b[<32;41;5M\x1b[<0;41;5m"
    terminal.type(f"{click}\x1b[<64;40;5M")
    terminal.see(">^[[<64;7;3M ")
    terminal.press("PPage", "Enter")
    terminal.see("TYPING", "3M^[[5~ ")
    terminal.type(click)
    terminal.see("^[[5~^[[<0;7;3M^[[<32;8;3M^[[<0;8;3m")


@pytest.mark.skipif(not shutil.which("less"), reason="less is not installed")
def test_the_wheel_scrolls_a_pager_that_knows_no_mouse(heeler, cockpit):
    heeler.shell("seq -f 'line %g.' 500 | less")
    terminal = cockpit()
    terminal.see("┃line 1.")
    terminal.type("\x1b[<65;40;5M")
    terminal.see("┃line 4.", without=["┃line 3."])
