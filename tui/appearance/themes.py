"""A theme gives the sixteen terminal colours, and the background, values of its own.

Textual's themes set the variables of its style sheets. They would not reach the colours that an
agent prints in its tile, as this filter does.
"""

from functools import cache, lru_cache

from rich.color import Color, blend_rgb
from rich.segment import Segment
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.color import Color as Background
from textual.filter import LineFilter

from ...supervisor.config import Theme

# The background and the text, then black, red, green, yellow, blue, magenta, cyan, white and grey.
_PALETTES: dict[Theme, str] = {
    "dark": "1b1e28 c8d0ee 2a2e3f f7768e 9ece6a e0af68 7aa2f7 bb9af7 7dcfff c8d0ee 6b7394",
    "light": "ffffff 24292f 24292f cf222e 1a7f37 9a6700 0969da 8250df 1b7c83 8c959f 6e7781",
    "gruvbox": "282828 ebdbb2 3c3836 fb4934 b8bb26 fabd2f 83a598 d3869b 8ec07c ebdbb2 928374",
    "nord": "2e3440 d8dee9 3b4252 bf616a a3be8c ebcb8b 81a1c1 b48ead 88c0d0 e5e9f0 7b88a1",
    "solarized-light": (
        "fdf6e3 586e75 073642 dc322f 859900 b58900 268bd2 d33682 2aa198 93a1a1 839496"
    ),
}
_DEFAULT, _NOT_DIM = Color.default(), Style(dim=False)
_DIMMED = 0.4


@cache
def palette(name: Theme) -> TerminalTheme:
    colours = map(bytes.fromhex, _PALETTES[name].split())
    background, text, *normal, grey = ((red, green, blue) for red, green, blue in colours)
    return TerminalTheme(background, text, normal, [grey, *normal[1:]])


class Recolouring(LineFilter):
    def __init__(self, name: Theme) -> None:
        super().__init__()
        self._palette = palette(name)

    def apply(self, segments: list[Segment], background: Background) -> list[Segment]:
        return [Segment(text, _recoloured(style, self._palette)) for text, style, _ in segments]


@lru_cache(maxsize=4096)
def _recoloured(style: Style | None, colours: TerminalTheme) -> Style:
    style = style or Style()
    text = (style.color or _DEFAULT).get_truecolor(colours)
    background = (style.bgcolor or _DEFAULT).get_truecolor(colours, foreground=False)
    if style.dim:
        # A terminal dims towards black, or towards a background that is not this one.
        text, style = blend_rgb(text, background, _DIMMED), style + _NOT_DIM
    return style + Style.from_color(Color.from_triplet(text), Color.from_triplet(background))
