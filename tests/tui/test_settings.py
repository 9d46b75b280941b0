"""The operator's own keys and theme."""

import re

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.config import Theme
from heeler.supervisor.model.alerts import AlertKind
from heeler.tui import settings
from heeler.tui.all_keys import KEYMAPS
from heeler.tui.appearance import themes
from heeler.tui.state.alerts import Urgency
from support.heeler import alive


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


def test_a_key_that_was_once_free_yields_to_the_operators(tmp_path):
    (file := tmp_path / "config.toml").write_text("[keys]\nzoom = ['U', 'B']\nsend = ['.', 'w']")
    cockpit = KEYMAPS["cockpit"].rebound(settings.load(file).keys)
    assert (cockpit.by_key["U"].id, cockpit.key("refresh_plan")) == ("zoom", "")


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
