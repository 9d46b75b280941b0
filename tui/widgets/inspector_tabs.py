"""What each of the inspector's tabs says about a plan, a step or a run."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import Events, MessageInbox, Result
from ...supervisor.api.views import Inbox, RunView, StepView
from ...supervisor.display import pull_requests, spending
from ...supervisor.display.glyphs import duration
from ...supervisor.model.plans import Message
from ...supervisor.model.steps import Evidence, LogLine
from ..appearance import styles
from ..appearance.wording import landing, listing
from ..connection import Fetched
from ..state.overview import Plan, Subject
from .panel import Paragraph, labelled

_LATEST_EVENTS = 200


def text(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, run = subject
    if step:
        if step.in_review or step.blocked_by_review:
            # Which is what the operator's own verdict rests on.
            yield from verdicts(step)
        if step.title:
            yield Paragraph(step.title, styles.STRONG)
        if step.text:
            yield Paragraph(step.text, label="$ " if step.kind == "run" else "")
        if step.candidates and plan:
            yield Paragraph(plan.steps[step.candidates[0]].text)
        if step.kind == "gate" and plan:
            yield from _handoffs([plan.steps[need] for need in step.needs])
    elif plan:
        yield from labelled([*pull_requests.facts(plan.view.pull_request)[:1]])
        yield from labelled(
            [
                (each.name, each.title or each.text.partition("\n")[0] or each.kind)
                for each in plan.view.steps
            ]
        )
    elif run:
        typing = "; it takes what is typed into its pane" if run.state.live else ""
        task = run.task or f"It has no task{typing}."
        yield Paragraph(task, styles.PLAIN if run.task else styles.QUIET)


def facts(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, run = subject
    found: list[tuple[str, object]] = [("host", subject.host)]
    if plan and step:
        found += _step_facts(plan, step)
    elif plan:
        view = plan.view
        found += pull_requests.facts(view.pull_request)
        found += spending.facts(view.usage, view.budget)
        found += [("repository", view.repo), ("base", view.base), ("parallel", view.parallel)]
        found += [("verify", "\n".join(view.verify)), ("created", _when(view.created))]
        found += [("organisation", view.organisation), ("goal", view.goal)]
        found += [("coordinator", view.coordinator)]
        found += [("landing", landing([each])) for each in view.landings]
        found += [("warning", warning) for warning in view.warnings]
        found += [("clash", f"{s.name} {clash}") for s in view.steps for clash in s.clashes]
    if run:
        found += _run_facts(run)
    yield from labelled(list(dict.fromkeys(found)))


def log(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, run = subject
    written: list[Paragraph] = []
    if plan and step:
        yield from (written := correspondence(thread(plan, step, fetched), step.log))
        answer = fetched.get(Events(step=step.address, last=_LATEST_EVENTS), (step, run))
    elif plan:
        answer = fetched.get(Events(plan=plan.view.name, last=_LATEST_EVENTS), plan.statuses)
    else:
        answer = fetched.get(Events(run=run.id, last=_LATEST_EVENTS), run) if run else None
    if isinstance(answer, HeelerError):
        yield Paragraph(answer.message, styles.BAD)
    elif answer:
        for event in reversed(answer.events):
            about = f"{event.step}  " if event.step and not (step or run) else ""
            detail = "  ".join(
                f"{name}={_short(value)}"
                for name, value in event.detail.items()
                if value is not None
            )
            style = styles.QUIET if written else styles.PLAIN
            yield Paragraph(f"{about}{event.kind}  {detail}", style, _clock(event.time))


def thread(plan: Plan, step: StepView, fetched: Fetched) -> list[Message]:
    inbox = fetched.get(MessageInbox(step.address), plan.revision)
    return inbox.messages if isinstance(inbox, Inbox) else []


def correspondence(messages: Sequence[Message], lines: Sequence[LogLine] = ()) -> list[Paragraph]:
    """Newest first."""
    said = [(line.time, f"{line.by}: {line.text}") for line in lines]
    for each in messages:
        body = each.body if each.summary[:40] in each.body else f"{each.summary}\n{each.body}"
        said.append((each.time, f"{each.sender.rpartition('/')[2]} wrote: {body}"))
    return [Paragraph(words, label=_clock(time)) for time, words in sorted(said, reverse=True)]


def result(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, run = subject
    if plan and not step:
        yield from _handoffs(plan.view.steps)
    summary = step.handoff.summary if step and step.handoff else ""
    if summary:
        yield Paragraph(summary, styles.STRONG)
    if step and step.handoff:
        yield from labelled(
            [(name, _short(value)) for name, value in step.handoff.metadata.items()]
        )
    if step and step.reason:
        yield Paragraph(step.reason)
    if run and run.result and run.result != summary:
        more = fetched.get(Result(run.id), (run.turn, run.outcome))
        known = None if isinstance(more, HeelerError) else more
        if known and known.cut is True:
            yield Paragraph(f"This is its beginning. All of it is in {run.artifact}", styles.QUIET)
        yield Paragraph((known and known.result) or run.result)


def evidence(subject: Subject, fetched: Fetched) -> Iterator[Paragraph]:
    plan, step, _ = subject
    if tested := step.together if step else plan and plan.view.together:
        yield from proofs(tested.evidence)
    if step is None:
        return
    yield from proofs([each for each in step.evidence if each not in step.verdicts])
    for command in step.verify[len(step.evidence) :]:
        yield Paragraph(f"{command}  (not run yet)", styles.QUIET, "○ ")
    yield from verdicts(step)
    for number, attempt in enumerate(step.attempts, 1):
        yield Paragraph(attempt.reason, label=f"attempt {number}  ")


def verdicts(step: StepView) -> Iterator[Paragraph]:
    """Of every round, the latest first."""
    for number, item in reversed([*enumerate(step.verdicts, 1)]):
        mark, style = ("✓ ", styles.GOOD) if item.exit_code == 0 else ("✗ ", styles.BAD)
        said = (
            f"Round {number}",
            item.command.removeprefix("verdict of "),
            (item.commit or "")[:8],
        )
        yield Paragraph(" · ".join(filter(None, said)), styles.STRONG, mark, style)
        if item.output.strip():
            yield Paragraph(item.output, label="  ")


def proofs(found: Sequence[Evidence]) -> Iterator[Paragraph]:
    for item in found:
        mark, style = ("✓ ", styles.GOOD) if item.exit_code == 0 else ("✗ ", styles.BAD)
        where = f" on {item.commit[:8]}" if item.commit else ""
        outcome = f"exit {item.exit_code} after {duration(item.seconds)}{where}"
        yield Paragraph(f"{item.command}  ({outcome})", styles.STRONG, mark, style)
        if item.output.strip():
            yield Paragraph(item.output, label="  ")


class Tab(NamedTuple):
    name: str
    paragraphs: Callable[[Subject, Fetched], Iterator[Paragraph]]
    when_empty: str


TABS = (
    Tab("Text", text, "It has no text."),
    Tab("Facts", facts, ""),
    Tab("Log", log, "Nothing yet."),
    Tab("Result", result, "No result yet."),
    Tab("Evidence", evidence, "No evidence. It comes from a step's verify commands."),
)


def _step_facts(plan: Plan, step: StepView) -> list[tuple[str, object]]:
    dependents = [each.name for each in plan.view.steps if step.name in each.needs]
    return [
        ("status", f"{step.status} ({step.block_kind})" if step.block_kind else step.status),
        ("held by", step.holder),
        *spending.facts(step.usage, step.budget),
        ("needs", listing(step.needs, 20)),
        ("needed by", listing(dependents, 20)),
        ("touches", ", ".join(step.touches)),
        ("branch", step.branch),
        ("commits", listing([commit[:8] for commit in step.commits], 12)),
        ("ends at", step.commit and step.commit[:8]),
        ("outside", listing(step.outside, 20)),
        ("opened", _when(step.opened)),
        ("closed", _when(step.closed)),
        ("heartbeat", _when(step.heartbeat)),
        ("sub-plan", step.sub_plan),
        ("project", step.repo if step.repo != plan.view.repo else None),
        ("guard", "\n".join(step.guard)),
        ("verify", "\n".join(step.verify)),
        ("review", step.review and f"{step.review}, for up to {step.rounds} rounds"),
        ("candidates", listing(step.candidates, 20)),
        ("pick", step.pick),
        ("picked", step.picked),
        ("landing", step.landing),
        ("attempt", len(step.attempts) + 1 if step.attempts else None),
        ("step", f"{step.address} ({step.kind})"),
    ]


def _run_facts(run: RunView) -> list[tuple[str, object]]:
    return [
        ("agent", " · ".join(filter(None, (run.agent, run.model, run.profile)))),
        *pull_requests.facts(run.pull_request),
        ("this run" if run.step else "usage", spending.brief(spending.own(run))),
        *spending.of_a_run(run),
        ("branch", run.branch),
        ("run", f"{run.id} ({run.state})"),
        ("reviews", run.reviews),
        ("landing", run.landing),
        ("to land", ", ".join(run.unlanded_subagents)),
        ("exit code", run.exit_code),
        ("delivery", (run.trouble and f"{run.delivery}: {run.trouble}") or run.delivery),
        ("owner", f"{run.owner} (gone)" if run.orphaned else None),
        *(("retained", f"{kept.path or kept.kind}: {kept.reason}") for kept in run.retained),
        ("next", run.next),
        *(("warning", warning) for warning in run.warnings),
        ("folder", run.cwd),
        ("artifact", run.artifact),
    ]


def _handoffs(steps: list[StepView]) -> Iterator[Paragraph]:
    return labelled([(step.name, step.handoff and step.handoff.summary) for step in steps])


def _when(time: datetime | None) -> str | None:
    return time and f"{time.astimezone():%Y-%m-%d %H:%M}"


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%H:%M:%S}  "


def _short(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
