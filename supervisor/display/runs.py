"""The text of runs."""

from textwrap import indent

from ...recovery.journal import now
from ..api import views
from ..model.hosts import LOCAL
from ..model.spending import dollars
from . import pull_requests, spending
from .glyphs import amount, duration, run_glyph
from .tables import elapsed, first_line, labelled, table


def run_text(run: views.RunView) -> str:
    usage = run.usage
    tokens = usage and usage.tokens and amount(usage.tokens)
    if usage and usage.output_tokens:
        tokens = (
            f"{amount(usage.tokens - usage.output_tokens)} in, {amount(usage.output_tokens)} out"
        )
    facts = [
        ("state", run.state + (f" ({run.reason})" if run.reason else "")),
        ("asks", run.permission and run.permission.question),
        ("title", run.title if run.label != run.name else None),
        ("agent", " ".join(filter(None, [run.agent, run.model, f"as {run.profile}"]))),
        ("step", run.step and f"{run.plan}/{run.step}"),
        ("host", elsewhere(run.host)),
        ("branch", run.branch),
        ("limit", _limit(run)),
        *pull_requests.facts(run.pull_request),
        *(("clashes", clash) for clash in run.clashes),
        ("folder", run.cwd if run.state.live else None),
        ("owner", run.owner + " (gone)" * run.orphaned if run.delivery or run.orphaned else None),
        ("delivery", " ".join(filter(None, [run.delivery, run.trouble and f"({run.trouble})"]))),
        ("artifact", run.artifact),
        ("tokens", tokens),
        ("cost", usage and usage.cost and dollars(usage.cost)),
        *spending.of_a_run(run),
        (
            "outcome",
            run.outcome and run.outcome + (f" (exit {run.exit_code})" if run.exit_code else ""),
        ),
        *(("retained", f"{kept.path or kept.kind}: {kept.reason}") for kept in run.retained),
        ("next", run.permission.how_to_allow(run.id) if run.permission else run.next),
    ]
    head = f"{run_glyph(run)} {run.id}  {run.name}\n{indent(labelled(facts), '  ')}"
    return f"{head}\n\n{run.result}" if run.result else head


def run_list(view: views.RunList) -> str:
    if not view.runs:
        return "No runs here. Start one with `heeler start TASK`, or see them all with --all."
    rows = [
        (
            f"{run_glyph(run)} {run.id}",
            f"{run.plan}/{run.step}" if run.step else run.label,
            f"{run.agent} on {run.host}" if elsewhere(run.host) else run.agent,
            run.state,
            elapsed(run.created, run.ended),
            first_line(run.retained[0].reason if run.retained else _remark(run)),
        )
        for run in view.runs
    ]
    asking = (
        f"{run.label}: {run.permission.question}\n  {run.permission.how_to_allow(run.id)}"
        for run in view.runs
        if run.permission
    )
    listed = "\n".join(table([("  RUN", "NAME", "AGENT", "STATE", "TIME", ""), *rows]))
    return "\n\n".join([listed, *asking])


def elsewhere(host: str) -> str | None:
    """This machine goes without saying."""
    return None if host == LOCAL else host


def _limit(run: views.RunView) -> str | None:
    left = run.limited_until and (run.limited_until - now()).total_seconds()
    return f"limited for another {duration(left)}" if left and left > 0 else None


def _remark(run: views.RunView) -> str | None:
    pull = run.pull_request and pull_requests.briefs(run.pull_request)[0]
    clashes = "; ".join(f"clashes {clash}" for clash in run.clashes)
    otherwise = "orphaned" if run.orphaned else clashes or pull or run.outcome
    return run.trouble or _limit(run) or run.reason or otherwise
