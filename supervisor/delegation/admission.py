"""Settles who owns a new run, and whether a parent may have it."""

from ...recovery.errors import BadInput, Refused
from ..agents.catalog import Choice
from ..engine import Engine
from ..system import processes
from . import parents
from .records import Parent


def owner(
    engine: Engine, parent: Parent | None, pid: int | None, choice: Choice, task: str
) -> str | None:
    """The id of the parent or process that owns it, if one does, which is then stored."""
    if parent and pid is not None:
        raise BadInput("usage", "A parent owns what it starts, so --owner-pid does not apply.")
    if parent:
        _check(engine, parent, choice, task)
    elif pid is not None:
        if not (lease := processes.identify(pid)):
            raise BadInput("no_process", f"There is no process {pid} to own the run.")
        parent = Parent(id=f"pid-{pid}-{lease.started * 100:.0f}", kind="process", lease=lease)
    return parent and parents.active(engine, parent).id


def _check(engine: Engine, parent: Parent, choice: Choice, task: str) -> None:
    if not task:
        raise BadInput("usage", "A subagent needs a task.")
    if choice.profile.access == "lead":
        raise Refused(
            "no_delegation",
            f"A subagent cannot delegate, so it cannot be a {choice.profile_name}.",
            "Use scout, researcher or worker.",
        )
    own = engine.store.owned_by(parent.id, open_only=True)
    workers = [run.id for run in own if run.access == "write" and run.state.live]
    limit = engine.settings.limits.workers_per_parent
    if choice.profile.access == "write" and len(workers) >= limit:
        raise Refused(
            "limit",
            f"The limit of {limit} worker(s) for a parent is reached, by {', '.join(workers)}.",
            "Send it a follow-up or stop it. The user can raise limits.workers_per_parent.",
        )
