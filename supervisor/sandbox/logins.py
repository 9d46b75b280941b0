"""Lends a sandbox a copy of its agent's login, and keeps the tokens of the two in step.

A refresh spends the old token, so whichever side makes one must pass the new one to the other.
The file itself cannot be shared: it may hold other logins, and commands that the agent runs.
"""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from ...recovery.files import write_whole
from .keeper_input import Login
from .untrusted import UntrustedFolder

_TOKENS = re.compile(r"(access|refresh|id)(_token|Token)?|last_refresh|.*[eE]xpir.*")
_PLAIN = re.compile(r"[\w.~+/=:-]{1,16384}")


class Loan:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._folder = UntrustedFolder(Path(login.folder))
        self._lent: dict[str, Any] | None = None
        self._lock = Lock()

    def keep_up(self) -> None:
        while True:
            time.sleep(0.5)
            self.exchange()

    def exchange(self) -> None:
        """A file that is missing or half written waits for the next time."""
        with self._lock, suppress(OSError, ValueError):
            file = Path(self._login.file).resolve()
            if not isinstance(real := json.loads(file.read_bytes()), dict):
                return
            changed_outside = self._share(real) != self._lent
            if (renewed := self._renewed(real)) != real:
                write_whole(file, json.dumps(renewed, indent=2).encode())
            if changed_outside:
                self._folder.write(self._login.name, json.dumps(self._share(renewed)).encode())
            self._lent = self._share(renewed)

    def end(self) -> None:
        self.exchange()
        self._lock.acquire()  # For good, so that no copy is made again.
        with suppress(OSError):
            self._folder.remove(self._login.name)

    def _share(self, real: dict[str, Any]) -> dict[str, Any]:
        keys = self._login.keys
        return {key: value for key, value in real.items() if keys is None or key in keys}

    def _renewed(self, real: dict[str, Any]) -> dict[str, Any]:
        with suppress(OSError, ValueError, RecursionError):
            return _merged(real, self._lent, json.loads(self._folder.read(self._login.name)), "")
        return real


def _merged(real: Any, lent: Any, theirs: Any, name: str) -> Any:
    """With the tokens that only the sandbox has changed. Raises `ValueError` if one is no token."""
    if all(isinstance(each, dict) for each in (real, lent, theirs)):
        return {key: _merged(real[key], lent.get(key), theirs.get(key), key) for key in real}
    if real != lent or theirs == lent or not _TOKENS.fullmatch(name):
        return real
    if {type(real), type(theirs)} not in ({str}, {int}, {float}, {int, float}):
        raise ValueError(name)
    if not _PLAIN.fullmatch(str(theirs)):
        raise ValueError(name)
    return theirs
