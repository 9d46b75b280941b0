"""Turns this process into a relay. An agent waits for that, so it imports next to nothing."""

import os
import sys

from ....recovery import places
from ...version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# As a module, and not as a script, so that it is compiled only once.
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); import relay; relay.main()"


def become_relay(*, integrated: bool) -> "NoReturn":
    socket = places.supervisor_socket(places.socket_folder(places.state_and_config()[0]))
    folder = __file__.rpartition(os.sep)[0]
    stand_in = [sys.executable, "-P", "-m", f"{__package__}.stand_in"]
    arguments = [folder, socket, VERSION, "integrated" if integrated else "own", *stand_in]
    os.execv(sys.executable, [sys.executable, "-I", "-S", "-c", _PROGRAM, *arguments])
