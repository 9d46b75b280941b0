"""Runs a step's `verify` commands, and hands a failure back to its agent while retries last."""

from operator import attrgetter

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from ...recovery.errors import HeelerError, explain
from .. import text
from ..engine import Engine
from ..runs.records import Cause
from ..store import Store
from . import mending, messages, moves, proving
from .records import Evidence, Step
from .states import StepStatus

_OUTPUT_SHOWN = 8000
_progress = attrgetter("phase", "commit", "evidence")


async def verify(engine: Engine, step: Step) -> None:
    """Run the next command, or give the verdict. It gives way if the step is taken elsewhere."""
    store = engine.store

    def overtaken() -> bool:
        now = store.find_step(step.address)
        if not now or _progress(now) != _progress(step):
            return True
        asked = step.run and not step.holder and store.runs[step.run].cause is Cause.ASKED
        return bool(asked or engine.shutting_down)

    try:
        proof = await proving.prove(engine, step, step.spec.verify[len(step.evidence)], overtaken)
    except (HeelerError, OSError) as error:
        reason = f"verify could not run: {explain(error).message}"
        moves.move(store, store.step(step.address), StepStatus.FAILED, reason=reason)
        return
    if not proof:
        return
    with store.transaction():
        step = replace(store.step(step.address), evidence=(*step.evidence, proof))
        detail = {"command": proof.command, "exit_code": proof.exit_code, "commit": proof.commit}
        store.put_step(step, "step.evidence", **detail)
        if not (reason := _fault(step, proof)):
            if len(step.evidence) == len(step.spec.verify):
                moves.move(store, step, StepStatus.VERIFIED)
        elif step.fixes < step.spec.retries:
            _hand_back(store, step, reason, proof)
        else:
            moves.move(store, step, StepStatus.FAILED, reason=reason)


def _fault(step: Step, proof: Evidence) -> str | None:
    if proof.exit_code:
        return f"verify failed: {text.ending(proof.command, proof.exit_code)}"
    if step.workspace and step.workspace.branch and proof.commit != step.commit:
        return "HEAD moved after the step said done, so verify did not check the pinned commit."
    return None


def _hand_back(store: Store, step: Step, reason: str, proof: Evidence) -> None:
    """An agent that is still there is told. Any other is started again, and so is a script."""
    run = store.runs[step.run] if step.run else None
    listening = bool(run and run.state.live and run.takes_messages)
    phase = "claimed" if step.holder else "running" if listening else "preparing"
    step = moves.logged(store, step, messages.HEELER, f"{reason} It goes back to be mended.")
    changes = {"phase": phase, "fixes": step.fixes + 1, "nudges": 0, "resumes": not listening}
    if step.spec.kind == "run":
        changes |= {"attempts": mending.with_attempt(step, reason), "resumes": False}
    store.put_step(replace(step, **moves.UNDONE | changes), "step.handed_back", reason=reason)
    output = fenced(text.tail(proof.output, _OUTPUT_SHOWN))
    body = (
        f"{reason} Mend that, commit, and say again that the step is done. This is retry "
        f"{step.fixes + 1} of {step.spec.retries}.\n\n{output}"
    )
    messages.post(
        store, step.plan, messages.HEELER, step.address, body, about=step.address, summary=reason
    )
