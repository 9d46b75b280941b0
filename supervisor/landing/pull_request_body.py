"""Writes a pull request's body from the handoffs and the evidence, with the plan as a graph."""

from collections.abc import Iterator, Mapping, Sequence

from ..engine import Engine
from ..model.runs import Run
from ..model.steps import Evidence, Step
from ..plans import export, flow
from ..text import plural
from .publishing import Publisher
from .work import Work

# GitHub takes 65,536 characters, and draws no graph with more than 500 edges.
_MOST_BYTES = 60_000
_LONGEST_GRAPH, _MOST_EDGES = 20_000, 500
_LINES_LISTED = 50
_CHECKS_LISTED = 20
_LONGEST_SUMMARY, _LONGEST_PRINTOUT = 3000, 500


def write(
    engine: Engine,
    environment: Mapping[str, str],
    work: Work,
    run: Run | None,
    overview: str,
    evidence: Sequence[Evidence],
) -> str:
    """`overview` has a line for each step or commit, and `evidence` is that of the whole."""
    safe = publisher(engine, environment, work, run)
    lines = [f"- {safe.line(line.removeprefix('- '))}" for line in overview.splitlines()]
    more = [f"- and {len(lines) - _LINES_LISTED} more"] if lines[_LINES_LISTED:] else []
    parts = ["\n".join([*lines[:_LINES_LISTED], *more]), "## Checks"]
    if evidence:
        parts += ["Before this was pushed, Heeler ran these on the work as a whole:"]
        parts += [_evidence(safe, evidence)]
    else:
        parts += ["The work as a whole is untested."]
    if run and (said := summary_of(engine, safe, run)):
        parts += ["## Result", said]
    if work.plan:
        parts += _graph(engine, work.plan)
    steps = [
        "\n\n".join(_step(engine, safe, work, step))
        for step in work.steps
        if flow.has_work(step) and (step.address in work.builds_on or not work.plan)
        # Another repository may be a private one.
        if step.repo == work.repo or step.spec.kind == "gate"
    ]
    return _within_limit([*filter(None, parts), *["## Steps"] * bool(steps)], steps)


def publisher(
    engine: Engine, environment: Mapping[str, str], work: Work, run: Run | None
) -> Publisher:
    worktrees = [step.workspace.path for step in work.steps if step.workspace]
    roots = [work.repo, *work.checkouts, *worktrees, *([run.workspace.path] if run else [])]
    return Publisher(environment, str(engine.home.state), roots)


def summary_of(engine: Engine, safe: Publisher, author: Step | Run) -> str:
    """What it said when it was done, quoted. Of what a script printed, that is only the end."""
    if isinstance(author, Step):
        said, printed = author.handoff.summary if author.handoff else "", author.spec.kind == "run"
    elif author.results:
        result = engine.store.results.get(author.id, author.results)
        printed = author.agent == "shell"
        # More than is shown, so that no secret is cut in two before it is looked for.
        said = (result.tail if printed else result.head)(2 * _LONGEST_SUMMARY)
    else:
        return ""
    return safe.quote(said, _LONGEST_PRINTOUT if printed else _LONGEST_SUMMARY, keep_end=printed)


def _graph(engine: Engine, plan: str) -> list[str]:
    graph = engine.store.graphs[plan]
    drawn = export.as_mermaid(graph)
    if len(drawn.encode()) > _LONGEST_GRAPH or drawn.count("-->") > _MOST_EDGES:
        return ["## Plan", f"Its {plural(len(graph.steps), 'step')} are too many to draw."]
    return ["## Plan", f"```mermaid\n{drawn}```"]


def _step(engine: Engine, safe: Publisher, work: Work, step: Step) -> Iterator[str]:
    name = safe.line(step.name if step.plan == work.plan else step.address)
    yield f"### {name} ({'approved' if step.spec.kind == 'gate' else step.status})"
    yield from filter(None, [summary_of(engine, safe, step), _evidence(safe, step.evidence)])


def _evidence(safe: Publisher, evidence: Sequence[Evidence]) -> str:
    """Without their output, which nobody wrote for strangers to read."""
    return "\n".join(
        f"- {safe.code(each.command)} "
        + (f"exited {each.exit_code}" if each.exit_code else "passed")
        + (f" on {each.commit[:10]}" if each.commit else "")
        for each in evidence[:_CHECKS_LISTED]
    )


def _within_limit(parts: list[str], steps: list[str]) -> str:
    """Whole steps are left out, since a cut could leave markup open."""
    room = _MOST_BYTES - sum(len(part.encode()) + 2 for part in parts)
    for count, step in enumerate(steps):
        if (room := room - len(step.encode()) - 2) < 0:
            parts.append(f"There is no room for {plural(len(steps) - count, 'more step')}.")
            break
        parts.append(step)
    return "\n\n".join(parts)
