"""The schema of a plan file."""

from typing import get_args

from ..model.steps import OnConflict, StepKind
from ..plans import planfile, stepfile
from .shapes import NAME, TEXT, TEXTS, TRUTH, Schema, count, list_of, mapping, without

_AGENT = {
    "profile": (TEXT, "A profile from the configuration. The default is `worker`."),
    "agent": (TEXT, "claude, codex, pi, or an agent from the configuration."),
    "model": (TEXT, "A model, as the agent names it."),
}
_TIME: Schema = {"type": ["string", "number"], "pattern": r"^\d", "exclusiveMinimum": 0}
_WORKSPACE: Schema = {
    "type": "string",
    "anyOf": [{"enum": ["worktree", "scratch"]}, {"pattern": "^dir:."}],
}
_STEP = _AGENT | {
    "name": (NAME, stepfile.NAME_RULE),
    "title": (TEXT, "A line to show with the name."),
    "needs": (TEXTS, "The steps that must finish first."),
    "prompt": (TEXT, "A task for an agent, which must say when it is done."),
    "run": (TEXT, "A script for `sh`. The step is done when it exits 0."),
    "goal": (TEXT, "A task for an agent that coordinates a plan of its own."),
    "gate": ({"enum": ["human"]}, "The step is done when you approve it."),
    "text": (TEXT, "A task that starts nobody. Any person or agent may claim it."),
    "verify": (TEXTS, "Commands that Heeler runs once the step is done."),
    "retries": (count(0), "How often a failed `verify` goes back to the same agent."),
    "workspace": (_WORKSPACE, "`worktree`, the default, `scratch` or `dir:PATH`."),
    "project": (TEXT, "The path of another repository to work in."),
    "touches": (TEXTS, "The files that it may change, as gitignore patterns."),
    "guard": (TEXTS, "Commands that must pass before the step starts."),
    "on_conflict": ({"enum": list(get_args(OnConflict))}, "If its blockers' commits conflict."),
    "archetype": (TEXT, "Picks the profile of that name, if there is one."),
    "checkin": (TRUTH, "The agent waits for a go-ahead before it works."),
    "timeout": (_TIME, "A time such as 90s, 20m or 1h30m, after which the step fails."),
    "kind": ({"enum": ["worker", "subcoord"]}, "A `subcoord` has a `goal`."),
}
_EDGE = {"blocked": (TEXT, "The step that waits."), "blocker": (TEXT, "What it waits for.")}


def schema() -> Schema:
    step = mapping(stepfile.KEYS, _STEP, "name") | {"oneOf": list(map(_kind, stepfile.KINDS))}
    node = mapping((*stepfile.KEYS, "kind"), _STEP, "name")
    meanings = _AGENT | {
        "$schema": (TEXT, "For your editor."),
        "name": (NAME, "The default is the file's name. One that is taken gets a number."),
        "orchestrator": (NAME, "Another word for `name`."),
        "base": (TEXT, "The branch, tag or commit that worktrees start from."),
        "base_branch": (TEXT, "Another word for `base`."),
        "parallel": (count(1), "How many steps work at once."),
        "steps": (list_of(step), "The steps, in any order."),
        "nodes": (list_of(node), "With `edges`, another way to write `steps`."),
        "edges": (list_of(mapping(_EDGE, _EDGE, *_EDGE)), "Another way to write `needs`."),
    }
    some_steps = [{"required": [key]} for key in ("steps", "nodes", "edges")]
    return mapping(planfile.PLAN_KEYS, meanings) | {"anyOf": some_steps}


def _kind(kind: StepKind) -> Schema:
    properties = without(stepfile.NOT_FOR[kind])["properties"]
    if "agent" in properties:
        properties["agent"] = {"const": "shell"}
    return {"required": [kind], "properties": properties}
