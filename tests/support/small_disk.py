"""A small private disk that a test may fill: a tmpfs in a mount namespace of its own."""

import functools
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# What runs there is the same user as outside, since sshd cannot work as a root that is none.
_UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
_AS_BEFORE = f"unshare --map-user={os.getuid()} --map-group={os.getgid()}" if os.getuid() else ""


@functools.cache
def can_mount():
    probe = [*_UNSHARE, "sh", "-c", f"mount -t tmpfs none /mnt && {_AS_BEFORE} true"]
    found = shutil.which("unshare")
    return bool(found) and not subprocess.run(probe, capture_output=True).returncode


def run_module(module, folder, *arguments, megabytes, inodes=2000):
    """Run a module of the tests, given `folder`. Only it sees the disk, which is `folder/disk`.

    Where there can be no such disk, that is an ordinary folder.
    """
    (disk := folder / "disk").mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m,nr_inodes={inodes} none "$0"'
    mount += f' && exec {_AS_BEFORE} "$@"'
    inside = [*_UNSHARE, "sh", "-c", mount, disk] if can_mount() else []
    command = [*inside, sys.executable, "-m", module, folder, *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


class Ballast:
    def __init__(self, disk):
        assert disk.is_mount(), "only a private disk may be filled"
        self._folder = disk / "ballast"
        self._folder.mkdir()
        self._names = map(str, itertools.count())
        self.file = self._folder / "bytes"
        self.file.touch()

    def fill(self, leaving=0):
        with suppress(OSError), self.file.open("ab", buffering=0) as opened:
            while shutil.disk_usage(self._folder).free > leaving:
                opened.write(bytes(2**16))

    def use_up_inodes(self):
        with suppress(OSError):
            while True:
                (self._folder / next(self._names)).touch()

    def remove(self):
        self.file.write_bytes(b"")
        for file in {*self._folder.iterdir()} - {self.file}:
            file.unlink()
