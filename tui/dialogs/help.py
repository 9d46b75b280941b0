"""Every key and glyph.

Textual's help panel lists bindings, which the main screens do not have.
"""

from functools import partial
from itertools import zip_longest
from typing import Any, ClassVar

from textual.binding import Binding, BindingType

from ...supervisor.display.glyphs import GATE, LANDED, RUN_GLYPHS, STEP_GLYPHS
from ..appearance import styles
from ..keymap import Keymap
from ..widgets.lines import Span, width_of, wrap
from .pager import Pager, Rows

_KEYS, _GLYPHS = 18, 30


def _keys(keymap: Keymap[Any], width: int) -> list[list[Span]]:
    rows: list[list[Span]] = []
    for group, actions in keymap.groups.items():
        bound = [action for action in actions if action.keys]
        rows += [[], [(f" {group}", styles.STRONG)]] if bound else []
        for action in bound:
            for at, part in enumerate(wrap(action.description, width - _KEYS - 1)):
                keys = "" if at else " ".join(action.keys[:2]).replace("escape", "esc")
                rows.append([(f"   {keys}".ljust(_KEYS), styles.ACCENT), (part, styles.PLAIN)])
    return rows


def _glyphs() -> list[list[Span]]:
    steps = [(glyph, styles.STEP_STYLES[status], status) for status, glyph in STEP_GLYPHS.items()]
    runs = [(glyph, styles.RUN_STYLES[state], state) for state, glyph in RUN_GLYPHS.items()]
    lanes = [
        ("│", styles.UPSTREAM, "before the selection"),
        ("│", styles.DOWNSTREAM, "after the selection"),
    ]
    groups = {
        "Steps": [
            *steps,
            (GATE, styles.ATTENTION, "a gate to approve"),
            (LANDED, styles.GOOD, "landed"),
        ],
        "Runs": runs,
        "Alerts": [(*styles.ALERTS[each], word) for each, word in styles.ALERT_WORDS.items()],
        "Lanes": lanes,
    }
    rows: list[list[Span]] = []
    for group, marks in groups.items():
        rows += [[], [(f" {group}", styles.STRONG)]]
        rows += [[(f"   {glyph} ", style), (word, styles.PLAIN)] for glyph, style, word in marks]
    return rows


def _rows(keymap: Keymap[Any], width: int) -> Rows:
    if width < 110:
        return [*_keys(keymap, width), *_glyphs()]
    left = min(100, width - _GLYPHS)
    return [
        [*keys, (" " * (left - width_of(keys)), styles.PLAIN), *glyphs]
        for keys, glyphs in zip_longest(_keys(keymap, left), _glyphs(), fillvalue=[])
    ]


class HelpScreen(Pager):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark", "dismiss")]

    def __init__(self, keymap: Keymap[Any]) -> None:
        title = [(" Help ", styles.SELECTED), (" Keys and glyphs", styles.STRONG)]
        super().__init__(title, partial(_rows, keymap))
