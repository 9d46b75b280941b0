"""Installs this very Heeler on a host. One of the same kind needs only Python, and no index."""

import asyncio
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from ...recovery.errors import HeelerError, Refused
from .. import text
from ..model.hosts import HostSilent
from ..version import VERSION, is_newer
from . import commands, ssh, wheels

_SECONDS = 900
_LOOK_AROUND = f"""
"$venv/bin/python" -V && ls "$venv"/lib/*/site-packages
for each in {ssh.PROGRAMS}; do
    said=$("$each" --version 2>/dev/null) && printf '\\nin use: %s\\n' "$said" && break
done
true"""


async def install(
    route: ssh.Ssh, environment: Mapping[str, str], tell: Callable[[str], object]
) -> None:
    """An earlier installation is replaced in place, since running panes name its files."""

    async def run(script: str, seconds: float, feed: bytes | None = None) -> str:
        done = await commands.run(
            route.script(f"venv={ssh.INSTALLED}\n{script}"),
            cwd="/",
            environment=ssh.environment(environment),
            timeout=seconds,
            tail=2**16,
            feed=feed,
        )
        if done.code == ssh.FAILED:
            raise HostSilent(route.name, *route.diagnosis(done.out))
        said = text.plain(done.out.decode(errors="replace")).strip()
        if done.code:
            cause = f"No end within {seconds:.0f} s." if done.timed_out else text.tail(said, 2000)
            message = f"Could not install Heeler on `{route.name}`.\n{cause}"
            raise HeelerError("install_failed", message, "Mend that on the host, and try again.")
        return said

    present = await run(_LOOK_AROUND, 4 * ssh.CONNECT_SECONDS)
    found = re.findall(r"^in use: \D*(\d+(?:\.\d+)+)", present, re.MULTILINE)
    if newer := next(filter(is_newer, found), None):
        raise Refused(
            "newer_installed",
            f"`{route.name}` has Heeler {newer}, which is newer than this {VERSION}. An older one "
            "may be unable to open its records, and the two work together as they are.",
            "Upgrade Heeler on this machine. To go back all the same, first uninstall it there.",
        )
    bundle = await asyncio.to_thread(wheels.bundle, {*present.split()})
    tell(f"Installing Heeler {VERSION} on {route.name} ({len(bundle) / 1e6:.0f} MB).")
    script = Path(__file__).with_name("install_on_host.sh").read_text()
    await run(f"same_python=python3.{sys.version_info.minor}\n{script}", _SECONDS, bundle)
