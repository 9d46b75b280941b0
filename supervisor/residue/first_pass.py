"""At start-up: finishes the clean-ups that can discard nothing, and journals what is left."""

from collections import Counter
from contextlib import suppress

from ...recovery.errors import HeelerError
from ...recovery.residue import ResidueClass
from ..engine import Engine
from ..runs import moves, traces
from ..runs.records import Cause
from ..runs.states import RunState
from .survey import survey

_MOST = 200


async def run(engine: Engine) -> None:
    store = engine.store
    with suppress(HeelerError, OSError):
        cleanable = [each.run for each in await survey(engine) if each.kind.may_be_cleaned]
        # The rest are the worktrees of steps that have no run.
        for run_id in [name for name in cleanable if name in store.runs][:_MOST]:
            found = store.runs[run_id]
            # A worktree that was kept may be in use by now, so only a person tries that again.
            broken_off = any(kept.kind in ("artifact", "processes") for kept in found.retained)
            if found.state is RunState.CLOSED:
                traces.drop_locator(engine.home, found)
            elif found.state is RunState.RETAINED and broken_off:
                moves.stop(store, found, found.cause or Cause.FINISHED)
        await engine.rest()
        left = Counter(each.kind.value for each in await survey(engine))
        del left[ResidueClass.LIVE_OWNER]
        if left:
            store.note("supervisor.residue", **left)
