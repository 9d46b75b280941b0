"""It is apart from `errors` and `faults` because the client imports it.

A process that outlives an upgrade loads the new client beside its old copies of those two.
"""

from .errors import HeelerError


class Passing(HeelerError):
    """Its cause is expected to go away, as when a host cannot be reached."""
