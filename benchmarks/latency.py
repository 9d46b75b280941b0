"""How soon a result reaches its parent."""

import time
from collections.abc import Iterator

from support import puppets
from support.puppets import Puppet

from .rig import scratch_heeler
from .rows import Row, milliseconds

_SAMPLES = 40


def result_to_parent() -> Iterator[Row]:
    """From before a subagent's signal is written, until its parent has recorded the message."""
    with scratch_heeler() as heeler:
        puppets.install(heeler)
        lead = Puppet.start(heeler, "--profile", "lead")
        child = Puppet(heeler, lead("start", "--profile", "scout", "Look."))
        delays = []
        for number in range(_SAMPLES):
            began = time.time()
            child.signal("result", text=f"Answer {number}.")
            lead.hear(f"Answer {number}.")
            child.until(delivery="delivered")
            delays.append(lead.transcript.stat().st_mtime - began)
            lead("send", child.id, f"Question {number}.")
            child.hear(f"Question {number}.")
    yield Row("A result written to delivered, p50", milliseconds(delays), "ms", most=100)
