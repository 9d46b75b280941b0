"""What the supervisor asks of a keeper. A keeper imports this, so it stays light."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["read", "write", "hide", "private", "veil"]
"""`private` is an empty folder of the sandbox's own. A `veil` is read, but its sockets are dead."""

HOOK_DIGITS = 10
"""In the real spool, an event's number ends in so many digits of the one that its hook gave it."""


class Mount(NamedTuple):
    kind: Kind
    target: str
    source: str
    """What is shown there. Mostly that is the target itself."""


class Login(NamedTuple):
    """A JSON file of the user's, of which a sandbox has a copy for as long as it runs."""

    file: str
    folder: str
    name: str
    """Of the copy, in that folder."""
    keys: list[str] | None
    """The copy has only these."""


class Orders(NamedTuple):
    program: str
    """bubblewrap."""
    cwd: str
    environment: dict[str, str]
    mounts: list[Mount]
    """Of two with the same target, the later counts."""
    domains: list[str]
    proxies: dict[str, str]
    """The user's own, by scheme, through which those domains are reached."""
    run: str | None
    """Whom Heeler takes it for. Empty for a command of no run, and None if it cannot call."""
    signals: bool
    """It is the run's agent, which may say what state that is in."""
    reused: bool
    """Otherwise the file goes once it is read, since it holds an environment."""
    changing: list[str]
    """Folders whose changes it must see at once, which it may not through a veil."""
    logins: tuple[Login, ...] = ()


def encode(orders: Orders) -> bytes:
    return json.dumps(orders).encode()


def take(file: Path) -> Orders:
    orders = Orders(*json.loads(file.read_bytes()))
    if not orders.reused:
        file.unlink()
    logins = tuple(Login(*each) for each in orders.logins)
    return orders._replace(mounts=[Mount(*each) for each in orders.mounts], logins=logins)
