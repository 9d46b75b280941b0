"""Keeps OpenCode from running plugins that a worker, or a stranger's branch, has brought.

It runs those of its folder unasked and unconfined, even when told to ignore a project's settings.
"""

from collections.abc import Iterator
from pathlib import Path

from ....recovery.errors import Refused
from ..adapter import Launch


def refuse(launch: Launch) -> None:
    run, folder = launch.run, Path(launch.run.workspace.path)
    is_users = not folder.is_relative_to(launch.home.workspaces)
    if run.sandbox or ((is_users or run.access == "lead") and not launch.wary):
        return
    checkout = Path(run.workspace.checkout or run.repo)
    for file in _plugins(folder):
        if is_users:
            raise Refused(
                "stray_plugin",
                f"OpenCode would run code from {file}, and a sandbox has written in that folder.",
                "Look at what has changed and run `heeler trust` there, or use the sandbox.",
            )
        own = checkout / file.relative_to(folder)
        if not (own.is_file() and own.read_bytes() == file.read_bytes()):
            raise Refused(
                "stray_plugin",
                f"OpenCode would run code from {file} with all your rights, "
                "and your own checkout does not have that file as it is.",
                f"Remove it, copy it to {own} once you have read it, or use the sandbox.",
            )


def _plugins(folder: Path) -> Iterator[Path]:
    """With the settings that may name some, also in escapes."""
    for name in ("plugin", "plugins"):
        yield from filter(Path.is_file, folder.glob(f".opencode/{name}/*.[jt]s"))
    for above in (folder, folder / ".opencode"):
        for file in filter(Path.is_file, (above / "opencode.json", above / "opencode.jsonc")):
            if b"plugin" in (settings := file.read_bytes()) or b"\\u" in settings:
                yield file
