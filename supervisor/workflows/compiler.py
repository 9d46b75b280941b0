"""Turns a snapshot, and the lists that its sources have handed over so far, into steps."""

import json
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from ...recovery.errors import Refused
from ..config import Limits
from ..formats.yaml import MOST_TEXT
from ..model.steps import StepSpec
from ..model.workflows import Item, Snapshot, Stage, Template
from ..text import check_size, one_line, without_nulls
from . import interpolation, scripts
from .interpolation import PARAMS

Lists = Mapping[str, Sequence[Item]]
"""By source. A fan-out whose source is not among them is pending."""

_LONGEST_TITLE = 200


def is_pending(stage: Stage, lists: Lists) -> bool:
    return bool(stage.expand and stage.expand.source not in lists)


def names(stage: Stage, lists: Lists) -> list[str]:
    """Of the steps that a stage has."""
    if not stage.expand:
        return [stage.id]
    return [stage.instance(index) for index in range(len(lists.get(stage.expand.source, ())))]


def blockers(template: Template, lists: Lists) -> dict[str, tuple[str, ...]]:
    """By stage, the steps that each of its own needs.

    A fan-out without steps is stood in for by its own blockers. Its source is one of them, so
    nothing beyond a pending fan-out can start.
    """
    found: dict[str, tuple[str, ...]] = {}
    for stage in template.stages.values():
        each = (names(template.stages[need], lists) or found[need] for need in stage.needs)
        found[stage.id] = tuple(dict.fromkeys(name for steps in each for name in steps))
    return found


def beyond(template: Template, fan_outs: Sequence[Stage]) -> dict[str, str]:
    """The stages that wait for any of these, at any distance, each with one that it waits for."""
    found: dict[str, str] = {}
    ids = {stage.id for stage in fan_outs}
    for stage in template.stages.values():
        for need in (need for need in stage.needs if need in ids or need in found):
            found[stage.id] = found.get(need, need)
    return found


def steps(
    snapshot: Snapshot, lists: Lists, stages: Sequence[Stage], limits: Limits
) -> Iterator[StepSpec]:
    """Raises `Refused` as soon as one is too long, or all are together."""
    needs, total = blockers(snapshot.template, lists), 0
    for stage in stages:
        items = lists.get(stage.expand.source, ()) if stage.expand else [{}]
        for name, item in zip(names(stage, lists), items, strict=True):
            spec = replace(outline(snapshot, stage), name=name, needs=needs[stage.id])
            spec = _filled(snapshot, stage, spec, item, limits)
            total += sum(map(len, (spec.text, *spec.verify, *spec.needs)))
            if total > MOST_TEXT:
                most = f"the limit of {MOST_TEXT // 2**20} MB"
                raise Refused("limit", f"With `{name}`, the steps' tasks are over {most} in all.")
            yield spec


def outline(snapshot: Snapshot, stage: Stage) -> StepSpec:
    """What all of a stage's steps share: who does them, and where."""
    if not stage.role:
        return StepSpec(name=stage.id, kind="gate")
    binding, folder = snapshot.bindings[stage.role], snapshot.folders.get(stage.id)
    return StepSpec(
        name=stage.id,
        kind="run" if binding.scripted else "prompt",
        profile=binding.profile,
        agent=binding.agent,
        workspace=stage.workspace,
        dir=folder if stage.workspace == "dir" else None,
        project=folder if stage.workspace == "worktree" else None,
        retries=stage.retries,
    )


def _filled(
    snapshot: Snapshot, stage: Stage, spec: StepSpec, item: Item, limits: Limits
) -> StepSpec:
    def check(size: int) -> None:
        check_size(f"The task of `{spec.name}`", size, limits.prompt_bytes, "prompt_bytes")

    scopes = {PARAMS: snapshot.params} | ({stage.expand.alias: item} if stage.expand else {})
    written = (stage.title, stage.body, *stage.verify)
    check(sum(interpolation.filled_length(each, scopes) for each in written))
    title = interpolation.fill(stage.title, scopes) or spec.name
    if spec.kind == "run":
        text = scripts.fill(stage.body, scopes).strip() or ":"
    else:
        parts = [title if spec.kind == "prompt" else "", interpolation.fill(stage.body, scopes)]
        if stage.expand:
            lead = f"This step is for one item from `{stage.expand.source}`, which is data:"
            parts += [lead, fenced(json.dumps(item, ensure_ascii=False))]
        text = without_nulls("\n\n".join(part.strip("\n") for part in parts if part.strip()))
    check(len(text.encode()))
    return replace(
        spec,
        title=one_line(title)[:_LONGEST_TITLE],
        text=text,
        verify=tuple(scripts.fill(command, scopes) for command in stage.verify),
    )
