"""Writes what a reviewer is asked: the task, what was said of the work, and its diff."""

from ...recovery.artifacts import fenced
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.steps import Step
from ..system.git import diffs, trees
from . import prompts

_DIFF_SHOWN, _DIFF_SHOWN_AGAIN = 150_000, 40_000
"""In characters. A later round goes as a message, which must be shorter."""
_TASK_SHOWN = 100_000

_REVIEWING = (
    "You review the work of the step `{step.name}` of the plan `{step.plan}`. You are in its "
    "folder, and change nothing. Accept it if it does its task correctly. Reject it "
    "only for what must change, and say exactly what and where: your note goes to its author."
)
_JUDGING = (
    "Several candidates have each done the same task, and only one is kept. Read their work and "
    "pick the one that does it best: correct first, and then simple. You change nothing."
)


async def write(engine: Engine, step: Step, agent: Agent, *, again: bool) -> str:
    """`again` is for a conversation that has been told the task already."""
    most = _DIFF_SHOWN_AGAIN if again else _DIFF_SHOWN
    most = min(most, engine.settings.limits.prompt_bytes // 4)
    if step.spec.candidates:
        works, parts = engine.store.graphs[step.plan].finalists(step), [_JUDGING]
    else:
        rounds = f"This is round {step.rejections + 1} of {step.spec.rounds}."
        opening = f"The work of `{step.name}` is ready for your review again."
        works, parts = [step], [f"{opening if again else _REVIEWING.format(step=step)} {rounds}"]
    if not again:
        parts += ["## The task", fenced(works[0].spec.text[:_TASK_SHOWN])]
        if step.verdicts:
            parts += ["## The last verdict", fenced(step.verdicts[-1].output)]
    parts.append("## The work")
    for work in works:
        parts += [prompts.handoff(work), await _diff(engine, work, most // len(works))]
    return "\n\n".join([*parts, "## Your verdict", how_to_answer(step, agent)]) + "\n"


def how_to_answer(step: Step, agent: Agent) -> str:
    if step.spec.candidates:
        tool = f"call the `pick` tool with its address, such as `{step.address}-1`, and a note"
        command = f'run `heeler pick {step.address}-N --note "why"`'
    else:
        tool = "call the `step_verdict` tool with `accept` or `reject`, and a note"
        command = 'run `heeler step verdict accept --note "why"`, or the same with `reject`'
    return f"When you have decided, {tool if agent.takes_tools else command}. Then end your turn."


async def _diff(engine: Engine, step: Step, most: int) -> str:
    if not (step.has_commits and step.commit and step.foundation):
        return "It made no commit."
    place = step.workspace
    git = engine.git_as_kept(
        place.path if place and not place.branch else step.repo, step.environment
    )
    start, _ = await trees.combined(git, [*step.foundation, *step.took])
    shown, left_out = "", []
    async with diffs.changes(git, start, step.commit, renames=True) as changes:
        for change in changes:
            room = most - len(shown)
            if len(patch := change.patch.head(room + 1)) <= room:
                shown += patch
            else:
                left_out.append(change.path)
    rest = f"\n\nThe changes to these files are too long to show: {', '.join(left_out[:200])}"
    return fenced(shown) + (rest if left_out else "")
