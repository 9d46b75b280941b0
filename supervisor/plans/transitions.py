"""Changes a step's status: checked, journalled, and carried through to the steps after it."""

from typing import Any

from msgspec.structs import replace

from ...recovery.journal import now
from ..engine.store import Store
from ..model.graph import Graph, reach
from ..model.steps import FIRST, STEP_TRANSITIONS, LogLine, Step, StepStatus
from . import flow, messages

UNDONE: dict[str, Any] = {"commit": None, "commits": (), "passes": {}, "handoff": None}
UNDONE |= {"evidence": (), "outside": (), "kept": None, "refreshing": False, "picked": None}
"""What a step forgets when it is to be done again."""

_LOG_LINES_KEPT = 200


def standing(graph: Graph, step: Step) -> tuple[StepStatus, str | None]:
    """The status that its blockers give a step, and the failed step that holds it."""
    blockers = graph.awaited(step)
    if step.spec.candidates and graph.finalists(step):
        # One that has passed is enough, once the others are stuck or, for `first`, at once.
        rivals = (each for each in blockers if each.spec.candidate_of == step.name)
        spared = {each.name for each in rivals if _is_out(each) or step.spec.pick == FIRST}
        blockers = [each for each in blockers if each.name not in spared]
    for blocker in blockers:
        if blocker.status is StepStatus.FAILED:
            return StepStatus.HELD, blocker.name
        if blocker.status is StepStatus.HELD:
            return StepStatus.HELD, blocker.held_by
    free = all(blocker.status.satisfied for blocker in blockers)
    # An approval of stale work would be worth nothing, since that cannot land.
    if free and step.spec.kind == "gate":
        free = not graph.outdated_before(step)
    return StepStatus.READY if free else StepStatus.WAITING, None


def requeue(store: Store, step: Step, **changes: Any) -> Step:
    """Leave it to its blockers and the gater again."""
    status, held_by = standing(store.graphs[step.plan], step)
    return move(store, step, status, held_by=held_by, **changes)


def move(
    store: Store, step: Step, status: StepStatus, *, by_hand: bool = False, **changes: Any
) -> Step:
    graph = store.graphs[step.plan]
    if not (by_hand or status is step.status or status in STEP_TRANSITIONS[step.status]):
        raise ValueError(f"step {step.address} cannot go from {step.status} to {status}")
    with store.transaction():
        moved = _put(store, step, status, **changes)
        for consequence in store.step_consequences:
            consequence(step, moved)
        kept_its_work = status is step.status or (flow.has_work(step) and flow.has_work(moved))
        if step.status.satisfied and not kept_its_work:
            _withdraw(store, graph, step)
        if status.satisfied:
            _unmark(store, graph, moved)
        if _meaning(moved) != _meaning(step):
            _carry_through(store, graph, step.name)
        messages.report(store, step, moved := graph.steps[step.name])
    return moved


def begin(store: Store, step: Step, event: str, **detail: Any) -> None:
    """Store a step whose workspace has just taken in all that its blockers pass on."""
    steps = store.graphs[step.plan].steps
    reopened = {name for name in step.stale if name in steps and not steps[name].status.satisfied}
    # A step that was handed back starts again without the newer work of a reopened blocker.
    owed = {name: mark for name, mark in step.stale.items() if name in reopened}
    with store.transaction():
        store.put_step(replace(step, stale=owed, lacks_base=False), event, **detail)
        if step.stale:
            _carry_through(store, store.graphs[step.plan], step.name)


def restand_gates(store: Store, graph: Graph) -> None:
    """After a change in what is stale, which may lie any way back from a gate."""
    with store.transaction():
        for name in list(graph.gates):
            _restand(store, graph, graph.steps[name])


def logged(store: Store, step: Step, by: str, text: str) -> Step:
    """The journal keeps every line, and the step its latest."""
    log = (*step.log, LogLine(time=now(), by=by, text=text))[-_LOG_LINES_KEPT:]
    return store.put_step(replace(step, log=log), "step.log", by=by, text=text)


def _meaning(step: Step) -> tuple[bool, bool, bool, str | None]:
    """All that its dependents' statuses take from it."""
    return step.status.satisfied, step.status is StepStatus.FAILED, _is_out(step), step.held_by


def _is_out(step: Step) -> bool:
    """A stuck candidate. One that a shutdown, a lost pane or a budget cut short has not lost."""
    cut_short = step.interrupted or step.over_budget
    return bool(step.spec.candidate_of) and step.status.mendable and not cut_short


def _carry_through(store: Store, graph: Graph, name: str) -> None:
    changed = [name]
    while changed:
        source = changed.pop()
        for each in (source, *graph.built_on(source)):
            for dependent in graph.dependents(each):
                if _restand(store, graph, graph.steps[dependent]):
                    changed.append(dependent)


def _restand(store: Store, graph: Graph, step: Step) -> bool:
    """Returns whether that changes anything for its dependents."""
    if not (step.status.unstarted or step.phase == "preparing"):
        return False
    due, held_by = standing(graph, step)
    if (due, held_by) == (step.status, step.held_by) or (step.phase and due is StepStatus.READY):
        return False
    return _meaning(_put(store, step, due, held_by=held_by)) != _meaning(step)


def _withdraw(store: Store, graph: Graph, was: Step) -> None:
    """Work that was passed on is no longer final, and nor is any approval of it."""

    def onward(name: str) -> list[str]:
        # What follows a step that waits for its refresh was withdrawn with that step.
        step = graph.steps[name]
        queued = step.refreshing and step.status is StepStatus.WAITING
        return (
            graph.dependents(name) if name == was.name or (graph.binds(name) and not queued) else []
        )

    later = reach(was.name, onward)
    withdrawn = {was.name: flow.fingerprint(was)}
    for name in (name for name in graph.stages if name in later):
        step = graph.steps[name]
        if step.status.unstarted or step.phase == "preparing":
            # One that has been reopened too already has the older work on its branch.
            if step.resumes and not step.refreshing:
                step = _mark_stale(store, step, {was.name: withdrawn[was.name]}, was)
            _restand(store, graph, step)
        elif step.status is StepStatus.DROPPED:
            pass
        elif step.spec.kind == "gate":
            withdrawn[name] = flow.fingerprint(step)
            due, held_by = standing(graph, step)
            if graph.binds(was.name) or was.spec.candidate_of != name:
                said = f"Armed again: {was.name} was reopened."
                step = logged(store, step, messages.HEELER, said)
            _put(store, step, due, held_by=held_by, **UNDONE)
        else:
            earlier = graph.before(name) if len(withdrawn) > 1 else withdrawn
            stale = {each: mark for each, mark in withdrawn.items() if each in earlier}
            _mark_stale(store, step, stale, was)


def _mark_stale(store: Store, step: Step, stale: dict[str, str], reopened: Step) -> Step:
    return store.put_step(replace(step, stale=stale | step.stale), "step.stale", on=reopened.name)


def _unmark(store: Store, graph: Graph, step: Step) -> None:
    """If it has ended with the commits that it had before, nothing is built on older work."""
    mark = flow.fingerprint(step)
    fresh = [
        name for name in graph.built_on(step.name) if graph.steps[name].stale[step.name] == mark
    ]
    for later in (graph.steps[name] for name in fresh):
        stale = {name: value for name, value in later.stale.items() if name != step.name}
        store.put_step(replace(later, stale=stale), "step.fresh", on=step.name)
        _carry_through(store, graph, later.name)
    if fresh:
        restand_gates(store, graph)


def _put(store: Store, step: Step, status: StepStatus, **changes: Any) -> Step:
    over = status.satisfied or status is StepStatus.FAILED
    reset: dict[str, Any] = dict.fromkeys(["phase", "reason", "block_kind", "holder", "held_by"])
    reset |= {"interrupted": False, "silent": False, "closed": now() if over else None}
    reset |= {"over_budget": None}
    reset |= {"prepared_in": 0, "blocked_by": None, "stopped": False, "carries_on": False}
    reset |= {"paused_at": None, "awaits_agent": False}
    reset |= {"refreshing": False} if status.satisfied else {}
    moved = replace(step, status=status, **reset | changes)
    detail = {"reason": moved.reason, "held_by": moved.held_by, "commit": moved.commit}
    moved = store.put_step(moved, f"step.{status}", **detail)
    if (worker := step.held_by_whom) and status is not StepStatus.WORKING:
        said = moved.reason or (moved.handoff and moved.handoff.summary) or ""
        word = "released" if status.unstarted else status
        return logged(store, moved, worker, f"{word}: {said[:1000]}" if said else word)
    return moved
