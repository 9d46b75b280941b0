"""How the cockpit and the commands reach a host themselves, by the way that the supervisor has."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..supervisor.api.views import HostView

if TYPE_CHECKING:
    from ..supervisor.system.ssh import Ssh


def route(sockets: Path, host: HostView) -> "Ssh":
    from ..supervisor.system.ssh import Ssh  # Most who open the cockpit have no host.

    return Ssh(host.name, host.ssh, host.ssh_args, sockets)
