"""The operator's own keys, theme and notifications."""

import json
import re

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.config import AlertKind, Theme
from heeler.tui import keynames, settings, themes
from heeler.tui.alerts import Urgency
from heeler.tui.driver import keystroke
from heeler.tui.every_keymap import KEYMAPS
from support.heeler import alive
from support.puppets import Puppet


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        *((each, each) for each in "x+/]Gé"),
        ("Esc", "\x1b"),
        ("space", " "),
        ("Ctrl+X", "\x18"),
        ("ctrl+]", "\x1d"),
        ("ctrl+\\", "\x1c"),
        ("ctrl+_", "\x1f"),
        ("ctrl+@", "\x00"),
        ("alt+b", "\x1bb"),
        ("alt+X", "\x1bX"),
        ("alt++", "\x1b+"),
        ("alt+enter", "\x1b\r"),
        ("ctrl+alt+x", "\x1b\x18"),
        ("shift+tab", "\x1b[Z"),
        ("shift+ctrl+left", "\x1b[1;6D"),
        ("f2", "\x1bOQ"),
        ("backspace", "\x7f"),
    ],
)
def test_a_key_as_written_is_the_key_as_pressed(written, sent):
    assert keynames.pressed(keystroke(sent), sent) == keynames.written(written)


def test_the_default_keys_could_be_written_in_the_configuration():
    keys = [key for keymap in KEYMAPS.values() for key in keymap.by_key]
    assert list(map(keynames.written, keys)) == keys


def test_every_theme_and_kind_of_alert_exists():
    assert AlertKind.__args__ == tuple(each.kind for each in Urgency)
    assert len({themes.palette(name).background_color for name in Theme.__args__[1:]}) == 5


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("[keys]\naprove = 'f2'", ":2: There is no action `aprove`. Did you mean `approve`?"),
        ("[keys]\nzoom = 'ctl+z'", ":2: `ctl+z` is not a key. Did you mean `ctrl`?"),
        ("[keys]\nzoom = 'pagedwn'", "Did you mean `pagedown`?"),
        ("[keys]\nzoom = 'C-z'", "Write one as in"),
        ("[keys]\nzoom = ''", "is not a key"),
        ("[keys]\nzoom = 5", ":2: `keys.zoom` must be a text"),
        ("[keys]\nzoom = 'shift+z'", "without shift"),
        ("[keys]\nzoom = 'ctrl+i'", "as `tab`"),
        ("[keys]\nzoom = 'f2'\nstop = 'f2'", ":3: `f2` is already given to `zoom`."),
        ("[keys]\nzoom = 'x'", ":2: `x` is the key of `stop` on the cockpit screen."),
        ("[keys]\ncome_back = []", "nothing could end the typing"),
        ("[keys]\ncome_back = '`'", "never be typed"),
        ("[cockpit]\ntheme = 'drak'", "Did you mean `dark`?"),
        ("[cockpit]\nquiet = ['all']", "Use one of: question, "),
        ("[cockpit]\nnotify = 'say hello'", ":2: `cockpit.notify`"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_the_nearest_match(tmp_path, source, said):
    (file := tmp_path / "config.toml").write_text(source)
    with pytest.raises(BadInput, match=re.escape(said)):
        settings.load(file)


def test_the_cockpit_and_the_doctor_name_a_slip(heeler, cockpit):
    heeler.configure("[keys]\nzom = 'f2'")
    assert "Did you mean `zoom`?" in heeler.cli("doctor", code=1).stdout
    cockpit(size=(200, 24)).see("Mend the file.")


def test_the_operators_keys_work_and_are_the_ones_shown(heeler, cockpit):
    heeler.configure('[keys]\ntype = "i"\ninspector = []\ncome_back = "ctrl+g"\nquit = "Q"')
    heeler.configure('recovery = "f4"')
    heeler.shell("stty raw -echo; echo listening; exec cat -v")
    terminal = cockpit()
    terminal.see("listening", "i type", "Q quit", "f4 Recovery")
    terminal.type("q\ri\x1d")
    terminal.see("ctrl+g comes back", "^]")
    terminal.press("C-g", "F4")
    terminal.see("Nothing is left over", "Q quit")
    terminal.press("Q")
    terminal.until(lambda: not alive(terminal.process.pid))


def test_a_theme_colours_the_tiles_too_unless_colour_is_off(heeler, cockpit):
    heeler.configure('[cockpit]\ntheme = "light"')
    heeler.shell(r"printf '\033[31m%s\033[m' $((6 * 7))red; exec cat")
    themed, plain = cockpit(), cockpit(env={"NO_COLOR": "1"})
    for terminal in (themed, plain):
        terminal.see("42red", "q quit")
    screen = themed.see_styled(r"\x1b\[38;2;207;34;46m(\x1b\[[\d;]+m)*42red")
    assert "\x1b[48;2;255;255;255m" in screen
    assert "\x1b[49m" not in screen
    assert not re.search(r"\x1b\[[34][0-8]", plain.screen(color=True))


def test_an_alert_rings_and_notifies_once_and_its_text_stays_text(heeler, cockpit, puppets):
    told = heeler.folder / "told"
    command = ["sh", "-c", f'printf "%s|" "$@" >>{told}', "-", "{kind}", "{title}", "{message}"]
    heeler.configure(f'[cockpit]\nnotify = {json.dumps(command)}\nquiet = ["unread"]')
    run = Puppet.start(heeler, "--name", "asker")
    first, second = cockpit(), cockpit()

    def shows(terminal, *wanted):
        format = "#{pane_title}|#{window_bell_flag}"
        terminal.until(lambda: terminal.tmux("display", "-p", format)[:-1].split("|") == [*wanted])

    for terminal in (first, second):
        shows(terminal, "shop · heeler", "0")
    run.answer()
    shows(first, "●1 shop · heeler", "0")
    run("report", "--state", "blocked", "--note", "$(touch x) {kind} \x1b]2;y\a")
    for terminal in (first, second):
        shows(terminal, "!1 shop · heeler", "1")
    first.until(lambda: told.exists() and told.read_text())
    first.press("q")
    first.until(lambda: not alive(first.process.pid))
    assert "heeler" not in first.tmux("display", "-p", "#{pane_title}")

    heeler.start_plan({"name": "ok", "gate": "human"})
    second.until(lambda: "approval" in told.read_text())
    assert told.read_text() == (
        "question|Heeler: asker|Needs you: $(touch x) {kind} ␛]2;y␇|"
        "approval|Heeler: work/ok|Waits for your approval.|"
    )


def test_a_notify_command_that_fails_is_reported(heeler, cockpit):
    heeler.configure('[cockpit]\nnotify = ["no-such-notifier"]')
    terminal = cockpit()
    terminal.see("Nothing is running")
    heeler.start_plan({"name": "ok", "gate": "human"})
    terminal.see("Cannot run the notify command", "no-such-notifier")
