"""The version of this installation, and whether it has been replaced on disk."""

import os

VERSION = "0.2.0"


def _stamp() -> int | None:
    try:
        return os.stat(__file__).st_mtime_ns  # noqa: PTH116 (every command imports this)
    except FileNotFoundError:
        return None


_LOADED = _stamp()


def is_newer(other: str) -> bool:
    theirs, ours = ([int(n) for n in v.split(".") if n.isdecimal()] for v in (other, VERSION))
    return theirs > ours


def outdated(callers_version: str) -> bool:
    """Whether this process runs older code than a caller, or than is installed now."""
    return is_newer(callers_version) or _stamp() != _LOADED
