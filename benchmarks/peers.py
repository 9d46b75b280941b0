"""Heeler and Zellij, each holding the same panes."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.heeler import Heeler

from .rig import Terminal, scratch_heeler

READY = "pane-ready"
PANE = [sys.executable, "-S", str(Path(__file__).with_name("pane.py"))]


class Cockpit:
    def __init__(self, heeler: Heeler) -> None:
        self.heeler = heeler

    def open(self) -> Terminal:
        return Terminal([self.heeler.program], self.heeler.repo, self.heeler.environment)

    def focus(self, terminal: Terminal) -> None:
        terminal.press("g\r", "typing")

    def supervisor(self) -> psutil.Process:
        return psutil.Process(self.heeler("info")["supervisor_pid"])

    def tmux(self) -> psutil.Process:
        return psutil.Process(self.heeler("info")["tmux_pid"])

    def servers(self) -> list[psutil.Process]:
        """tmux's children are the launchers."""
        return [self.supervisor(), self.tmux(), *self.tmux().children()]


@contextmanager
def heeler_with(modes: Sequence[str]) -> Iterator[Cockpit]:
    with scratch_heeler() as heeler:
        for mode in modes:
            heeler.until_screen(heeler.shell(f"exec {shlex.join(PANE)} {mode}"), READY)
        yield Cockpit(heeler)


class Zellij:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self._folder = program, folder
        (folder / "config.kdl").write_text("show_startup_tips false\nshow_release_notes false\n")
        self._environment = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **dict.fromkeys(("HOME", "TMPDIR", "ZELLIJ_CONFIG_DIR"), str(folder)),
            "ZELLIJ_SOCKET_DIR": str(folder / "sockets"),
        }

    def open(self, *arguments: str) -> Terminal:
        command = [self.program, *(arguments or ("attach", "bench"))]
        return Terminal(command, self._folder, self._environment)

    def focus(self, terminal: Terminal) -> None:
        """Its first pane has the keyboard already."""

    def servers(self) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = process.cmdline()
                if words[1:2] == ["--server"] and Path(words[2]).is_relative_to(self._folder):
                    found.append(process)
        return found

    def close(self) -> None:
        subprocess.run([self.program, "kill-session", "bench"], env=self._environment, check=False)


@contextmanager
def zellij_with(modes: Sequence[str]) -> Iterator[Zellij | None]:
    """None where it is not installed."""
    if not (program := shutil.which("zellij")):
        yield None
        return
    words = [" ".join(map(json.dumps, [*PANE[1:], mode])) for mode in modes]
    panes = [f"pane command={json.dumps(PANE[0])} {{ args {each}; }}\n" for each in words]
    rows = ("".join(panes[at : at + 3]) for at in range(0, len(panes), 3))
    grid = "".join(f'pane split_direction="vertical" {{\n{row}}}\n' for row in rows)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (layout := Path(folder, "grid.kdl")).write_text(f"layout {{\n{grid}}}\n")
        zellij = Zellij(program, Path(folder))
        try:
            with zellij.open("-s", "bench", "-n", str(layout)) as terminal:
                terminal.see(READY, len(modes))
            yield zellij
        finally:
            zellij.close()
