"""Makes docs/cockpit.png from `heeler demo` in a real terminal: python scripts/picture.py"""

import io
import sys
import tempfile
from pathlib import Path

import resvg_py
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

DOCS = Path(__file__).resolve().parents[1] / "docs"
sys.path.insert(0, str(DOCS.parent / "tests"))

from support.heeler import Heeler  # noqa: E402
from support.terminal import open_heeler  # noqa: E402

SIZE = (186, 44)
_COLOURS = ["1b1e28", "f7768e", "9ece6a", "e0af68", "7aa2f7", "bb9af7", "7dcfff", "c8d0ee"]
_PALETTE = [(red, green, blue) for red, green, blue in map(bytes.fromhex, _COLOURS)]
DARK = TerminalTheme(_PALETTE[0], _PALETTE[7], _PALETTE)


def render(screen: str, width: int, theme: TerminalTheme = DARK) -> bytes:
    console = Console(width=width, record=True, file=io.StringIO(), color_system="truecolor")
    console.print(Text.from_ansi(screen.rstrip("\n")), no_wrap=True, overflow="crop")
    svg = console.export_svg(title="heeler demo", theme=theme)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono").replace("arial", "DejaVu Sans")
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        heeler = Heeler(Path(folder).resolve())
        try:
            with open_heeler(heeler, "demo", size=SIZE, env={"TMPDIR": folder}) as terminal:
                screen = terminal.see_styled("↯ clash")
        finally:
            heeler.close()
    assert folder not in screen
    (DOCS / "cockpit.png").write_bytes(render(screen, SIZE[0]))


if __name__ == "__main__":
    main()
