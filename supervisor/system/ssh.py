"""The ssh commands that reach one host. They never prompt, and all share one connection."""

import hashlib
import os
import re
import secrets
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import environments, text
from .git.command import Git

CONNECT_SECONDS = 15
FAILED = 255
"""ssh's own exit code. Any other is that of the command."""
INSTALLED = '"${XDG_DATA_HOME:-$HOME/.local/share}/heeler/venv"'
"""Where `heeler hosts install` puts Heeler, as `sh` on the host spells it."""
PROGRAMS = f'{INSTALLED}/bin/heeler heeler "$HOME/.local/bin/heeler"'
"""Where a host's Heeler is looked for, in this order."""

# ssh keeps the first value that it is given, so `ssh_args` can change only the second list.
_FIXED = ("BatchMode=yes", "ControlPersist=no", "RemoteCommand=none", "PermitLocalCommand=no")
_DEFAULTS = (
    *("ForwardAgent=no", "ForwardX11=no", f"ConnectTimeout={CONNECT_SECONDS}"),
    *("ServerAliveInterval=5", "ServerAliveCountMax=3", "EscapeChar=none"),
    "Compression=yes",  # A tile's screen is mostly the same as its last.
)
_QUIET = ("-o", "LogLevel=ERROR")
# tmux and editors refuse a terminal that the host has no description of.
_KNOWN_TERMINAL = 'infocmp "$TERM" >/dev/null 2>&1 || export TERM=xterm-256color; '
_ASKS_FOR_A_PORT = re.compile(r"-[LRD]|(-o)?(?i:(local|remote|dynamic)forward)")
_SAYS_LITTLE = re.compile("kex_exchange_identification|Connection closed by UNKNOWN")
_NEVER_ASK = {"SSH_ASKPASS_REQUIRE": "never"}  # A jump host's ssh is not told of BatchMode.

# git takes whatever a login shell prints for its own protocol. It adds a host and a command.
_PAST_THE_BANNER = (
    'past() {{ {ssh} "echo; echo heeler-git; $2" | '
    '{{ while read -r line && [ "$line" != heeler-git ]; do :; done; exec cat; }}; }}; past'
)


@dataclass(frozen=True)
class Ssh:
    name: str
    destination: str
    arguments: tuple[str, ...]
    sockets: Path

    @property
    def shared(self) -> Path:
        """A link to the socket of the supervisor's connection. Without it, ssh connects anew."""
        route = repr((self.name, self.destination, self.arguments)).encode()
        return self.sockets / f"ssh-{hashlib.sha256(route).hexdigest()[:12]}"

    def command(self, *words: str, terminal: bool = False) -> list[str]:
        """Runs a program on the host, with exactly these arguments."""
        return self.script(f"exec {shlex.join(words)}", terminal=terminal)

    def script(self, script: str, *, terminal: bool = False) -> list[str]:
        """Runs an `sh` script on the host."""
        if terminal:
            return [*self._start("-qtt"), for_any_shell(_KNOWN_TERMINAL + script)]
        return [*self._start("-T"), for_any_shell(script)]

    def master(self, script: str) -> list[str]:
        """The same, as the connection that later commands share.

        Each has a socket of its own, since ssh deletes that at its end, when the next may be up.
        Its name is short because ssh adds 17 characters to it at first.
        """
        while (socket := self.sockets / f"@{secrets.token_hex(2)}").exists():
            pass
        with suppress(OSError):
            self.shared.resolve().unlink()
        self.shared.unlink(missing_ok=True)
        self.shared.symlink_to(socket.name)
        return [*self._start("-T", master=socket), for_any_shell(script)]

    def visit(
        self, words: Sequence[str], forward: tuple[int, int] | None, *, terminal: bool
    ) -> list[str]:
        """Runs a program while a port of this machine's loopback leads to one of the host's.

        It has a connection of its own. On the shared one, the port would outlast a killed caller.
        """
        port = ("-L", "localhost:{}:localhost:{}".format(*forward)) if forward else ()
        start = (*_options((*_FIXED, "ControlMaster=no")), *self.arguments, *port)
        defaults = _options((*_DEFAULTS, *([] if port else ["ClearAllForwardings=yes"])))
        script = _KNOWN_TERMINAL * terminal + f"exec {shlex.join(words)}"
        return [
            *("ssh", *start, *defaults, *_QUIET, "-tt" if terminal else "-T", "-S", "none"),
            *("--", self.destination, for_any_shell(script)),
        ]

    def git(self, git: Git) -> Git:
        """One that can push to and fetch from `url`."""
        command = _PAST_THE_BANNER.format(ssh=shlex.join(self._start("-T")))
        return git.with_variables(GIT_SSH_COMMAND=command, GIT_SSH_VARIANT="simple", **_NEVER_ASK)

    def url(self, path: str) -> str:
        return f"heeler-host-{self.name}:{path}"

    def _start(self, terminal: str, master: Path | None = None) -> list[str]:
        fixed = (*_FIXED, f"ControlMaster={'yes' if master else 'no'}")
        forwards = master and any(map(_ASKS_FOR_A_PORT.match, self.arguments))
        defaults = (*_DEFAULTS, *([] if forwards else ["ClearAllForwardings=yes"]))
        return [
            *("ssh", *_options(fixed), *self.arguments, *_options(defaults), terminal),
            *("-S", _escaped(master or self.shared), "--", self.destination),
        ]

    def diagnosis(self, said: bytes) -> tuple[str, str]:
        """Why a connection failed and what to do, from the last that ssh and the host printed."""
        lines = text.plain(said.decode(errors="replace")).strip().splitlines()
        telling = [line for line in lines if not _SAYS_LITTLE.match(line)] or lines[-1:]
        whole, last = "\n".join(lines), text.tail(text.one_line(" ".join(telling[-2:])), 300)
        by_hand = f"`{shlex.join(['ssh', *self.arguments, self.destination])}`"
        if "IDENTIFICATION HAS CHANGED" in whole:
            return "its host key has changed.", f"Find out why. {by_hand} shows the new key."
        if "Host key verification failed" in whole:
            return "its host key is unknown.", f"Run {by_hand} once, and check and accept the key."
        cause = f"{last.rstrip('.')}." if last else "the connection closed."
        if "Permission denied (" in whole:
            return cause, f"Load a key with `ssh-add`, so that {by_hand} asks for nothing."
        return cause, f"Check that {by_hand} works."


def environment(callers: Mapping[str, str]) -> environments.Environment:
    """For ssh itself. A ProxyCommand may need any of it, such as KUBECONFIG."""
    terminal = {"TERM": callers["TERM"]} if "TERM" in callers else {}
    return environments.untied(callers) | terminal | _NEVER_ASK


def for_any_shell(script: str) -> str:
    """ssh hands one line to the user's login shell, and sh, fish and csh each quote differently.

    They agree on single quotes around plain characters, so printf gets the others in octal.
    """
    plain = re.sub(rb"[^ -~]|['\\!%]", lambda found: b"\\%03o" % found[0][0], os.fsencode(script))
    return f"""exec /bin/sh -c 'eval "$(printf "$0")"' '{plain.decode()}'"""


def _options(settings: tuple[str, ...]) -> list[str]:
    return [word for setting in settings for word in ("-o", setting)]


def _escaped(socket: Path) -> str:
    return str(socket).replace("%", "%%")
