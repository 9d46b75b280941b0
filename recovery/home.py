"""Where Heeler keeps things."""

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import Self

from . import places
from .errors import HeelerError


class Home:
    # No dataclass: importing that module would add a third to the time of every hook.
    def __init__(self, state: Path, config_file: Path) -> None:
        self.state = state
        self.config_file = config_file

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(*map(Path, places.within(str(folder))))

    @classmethod
    def locate(cls) -> Self:
        return cls(*map(Path, places.state_and_config()))

    def variables(self) -> dict[str, str]:
        """What lets a process find this home from another folder, or with another HOME."""
        if self.config_file.parent == self.state:
            return {"HEELER_HOME": str(self.state)}
        return {places.STATE: str(self.state), places.CONFIG: str(self.config_file)}

    @property
    def database(self) -> Path:
        return self.state / "heeler.db"

    @property
    def log(self) -> Path:
        return self.state / "supervisor.log"

    @property
    def lock(self) -> Path:
        return self.state / "supervisor.lock"

    @property
    def shutdown_marker(self) -> Path:
        """Present after `heeler shutdown`, when only a command may start the supervisor."""
        return self.state / "shut-down"

    @property
    def spool(self) -> Path:
        return self.state / "spool"

    @property
    def locators(self) -> Path:
        return self.state / "recovery"

    @property
    def artifacts(self) -> Path:
        return self.state / "artifacts"

    @cached_property
    def workspaces(self) -> Path:
        """Holds new worktrees and scratch folders. A space in their path breaks many a Makefile.

        It follows from the state folder alone, since each caller may have another HOME.
        """
        above = next(each for each in (self.state, *self.state.parents) if not has_space(each))
        if above == self.state or not _is_own(above):
            return self.state
        return above / f"heeler-{places.digest(str(self.state))[:8]}"

    @property
    def worktrees(self) -> Path:
        return self.workspaces / "worktrees"

    @property
    def worktree_folders(self) -> list[Path]:
        """With the one in the state folder, where Heeler 0.1.0 put them whatever its path."""
        return list(dict.fromkeys([self.worktrees, self.state / "worktrees"]))

    @property
    def trials(self) -> Path:
        """Holds the worktrees in which work is tested before it lands."""
        return self.workspaces / "trials"

    @property
    def prepared(self) -> Path:
        """Holds the files that were checked out for steps that have yet to start."""
        return self.workspaces / "prepared"

    @property
    def passes(self) -> Path:
        """A file for each command that has lately passed on a tree."""
        return self.state / "passes"

    @property
    def lifecycles(self) -> Path:
        return self.state / "lifecycles"

    @property
    def guests(self) -> Path:
        """Holds the repositories and workspaces of the machines whose host this is."""
        return self.workspaces / "guests"

    @property
    def scratch(self) -> Path:
        return self.workspaces / "scratch"

    @property
    def trash(self) -> Path:
        return self.state / "trash"

    @property
    def rehearsals(self) -> Path:
        """The git objects of trial merges, which are of no use to the next supervisor."""
        return self.state / "rehearsals"

    @property
    def environments(self) -> Path:
        return self.state / "environments"

    @property
    def trusted(self) -> Path:
        """A file for each `.heeler.toml` that the operator has accepted, named by its digest."""
        return self.state / "trusted"

    @property
    def sandboxes(self) -> Path:
        """Says which folders hold a sandbox's work, and has their private git folders."""
        return self.state / "sandboxes"

    @property
    def live_sandboxes(self) -> Path:
        """The orders and the temporary folder of each command that is in one."""
        return self.sandboxes / "live"

    @property
    def contacts(self) -> Path:
        return self.state / "contacts"

    @property
    def marks(self) -> Path:
        return self.state / "marks"

    @property
    def bin(self) -> Path:
        """Holds `heeler` alone, so that putting it on a pane's PATH shadows nothing else."""
        return self.state / "bin"

    def run_folder(self, run: str) -> Path:
        return self.state / "runs" / run

    def tools_marker(self, run: str) -> Path:
        """Present once the run's agent has asked which tools it has."""
        return self.run_folder(run) / "tools-offered"

    @property
    def socket(self) -> Path:
        return Path(places.supervisor_socket(str(self.sockets)))

    @property
    def tmux_socket(self) -> Path:
        return self.sockets / "tmux.sock"

    @cached_property
    def sockets(self) -> Path:
        folder = Path(places.socket_folder(str(self.state)))
        return folder if folder == self.state / "sockets" else _private_folder(folder)


def has_space(path: Path) -> bool:
    return any(map(str.isspace, str(path)))


def _is_own(folder: Path) -> bool:
    """The user can make a folder in it, and nobody else could have made that first."""
    if not os.access(folder, os.W_OK) or folder == folder.parent:
        return False
    found = folder.stat()
    return found.st_uid == os.getuid() and not found.st_mode & stat.S_IWOTH


def _private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise HeelerError(
            "unsafe_folder",
            f"{folder} is not a private folder of yours, so Heeler will not keep sockets there.",
            "Remove it, or set HEELER_HOME to a shorter path.",
        )
    return folder
