"""The first program in a sandbox: it takes the last steps of confinement, and becomes the command.

It runs with `python -I -S` and no variables, so that nothing in a workspace can come before it.
"""

import ctypes
import marshal
import os
import signal
import socket
import sys
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_MOVE_FILES, _REACH_SOCKETS, _FIRST_WITH_SOCKETS = 1 << 13, 1 << 16, 9


def landlock_covers_sockets() -> bool:
    """It does from Linux 7.1 on, unless it is switched off."""
    return ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, 1) >= _FIRST_WITH_SOCKETS


def _keep_from_sockets(allowed: list[str]) -> None:
    """From those made outside at any time."""
    if not landlock_covers_sockets():
        return
    call = ctypes.CDLL(None, use_errno=True).syscall

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(ctypes.get_errno(), "Landlock has refused the sandbox's rules")
        return result

    # Any ruleset forbids moving a file to another folder, unless it allows that by name.
    handled = (_MOVE_FILES | _REACH_SOCKETS).to_bytes(8, sys.byteorder)
    rules = checked(call(_CREATE_RULESET, handled, len(handled), 0))
    for path, rights in (("/", _MOVE_FILES), *((path, _REACH_SOCKETS) for path in allowed)):
        place = os.open(path, os.O_PATH).to_bytes(4, sys.byteorder)
        checked(call(_ADD_RULE, rules, 1, rights.to_bytes(8, sys.byteorder) + place, 0))
    checked(call(_RESTRICT_SELF, rules, 0))


def _take_the_terminal() -> None:
    """In a process group of its own, or `kill 0` would reach the processes outside."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with suppress(OSError):
        os.tcsetpgrp(2, os.getpid())
    for number in (signal.SIGTTOU, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # No shell is there to bring it back.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)


def _main(keeper: socket.socket) -> None:
    with keeper, keeper.makefile("rb") as orders:
        command, environment, ports, sockets = marshal.loads(orders.read())
        # The keeper accepts on these from outside. The last is the proxy's.
        listeners = [socket.create_server(("127.0.0.1", port)) for port in (*ports, 0)]
        _take_the_terminal()
        _keep_from_sockets(sockets)
        handed = [os.pidfd_open(os.getpid()), *(each.fileno() for each in listeners)]
        socket.send_fds(keeper, [b"."], handed)
    proxy = f"http://127.0.0.1:{listeners[-1].getsockname()[1]}"
    for name in ("http_proxy", "https_proxy"):
        environment[name] = environment[name.upper()] = proxy
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"In the sandbox, {command[0]} cannot be run: {error.strerror}.", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    _main(socket.socket(fileno=int(sys.argv[1])))
