"""Finds bubblewrap and tries it, or says what keeps a sandbox from starting."""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...recovery.errors import Refused
from ..system import commands
from .mounts import NAMESPACES, SYSTEM

_SECONDS = 20
_INSTALL = "Install bubblewrap 0.5 or later, as with `sudo apt install bubblewrap`."
_REMEDIES = {
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): (
        "AppArmor keeps it from making a user namespace. Write this to /etc/apparmor.d/bwrap: "
        "`abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}` "
        "Then run: sudo apparmor_parser -r /etc/apparmor.d/bwrap"
    ),
    ("kernel/unprivileged_userns_clone", "0"): (
        "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"
    ),
    ("user/max_user_namespaces", "0"): (
        "Allow user namespaces: sudo sysctl user.max_user_namespaces=10000"
    ),
}
_OTHERWISE = (
    "It needs bubblewrap 0.5 or later, and leave to make user namespaces. AppArmor withholds that "
    "on Ubuntu 24.04, as most containers do. Heeler's docs/sandbox.md has the remedies."
)

_working: set[tuple[str, int]] = set()


class Unavailable(Refused):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__("no_sandbox", f"No sandbox can start: {cause}", remedy)


def find(environment: Mapping[str, str]) -> str:
    if sys.platform != "linux":
        raise Unavailable(
            "it needs bubblewrap, which only Linux has.",
            "Run Heeler in a Linux virtual machine, or do this work without `sandbox`.",
        )
    if not (program := shutil.which("bwrap", path=environment.get("PATH"))):
        raise Unavailable("bubblewrap's `bwrap` is not on PATH.", _INSTALL)
    return os.path.realpath(program)


async def checked(environment: Mapping[str, str]) -> str:
    """bubblewrap's path, once it has been seen to work. Raises `Unavailable`."""
    program = find(environment)
    if (version := (program, Path(program).stat().st_ctime_ns)) not in _working:
        trial = (program, *NAMESPACES, *SYSTEM, "--perms", "0111", "--tmpfs", "/tmp")
        done = await commands.run(
            [*trial, "/bin/sh", "-c", ":"], cwd="/", environment={}, timeout=_SECONDS, tail=500
        )
        if done.code:
            said = done.out.decode(errors="replace").strip() or f"bwrap exited {done.code}"
            raise Unavailable(f"{said.rstrip('.')}.", _remedy(program))
        _working.add(version)
    return program


def _remedy(program: str) -> str:
    for (setting, value), remedy in _REMEDIES.items():
        with suppress(OSError):
            if Path("/proc/sys", setting).read_text().strip() == value:
                return remedy.format(program=program)
    return _OTHERWISE
