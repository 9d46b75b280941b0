"""Reads one step of a plan file into a `StepSpec`, and writes one back."""

import re
from typing import Any, get_args

from ..agents import catalog
from ..config import Config
from ..formats.fields import Fields
from ..model.plans import Defaults
from ..model.runs import WorkspaceKind
from ..model.steps import StepKind, StepSpec
from . import scopes

KINDS: tuple[StepKind, ...] = get_args(StepKind)
AGENT_KEYS = ("profile", "agent", "model")
_WORK_KEYS = ("verify", "retries", "workspace", "project", "touches", "guard", "on_conflict")
_RUN_KEYS = ("archetype", "checkin", "timeout")
KEYS = ("name", "title", "needs", *KINDS, *_WORK_KEYS, *_RUN_KEYS, *AGENT_KEYS)
NOT_FOR: dict[StepKind, tuple[str, ...]] = {
    "prompt": (),
    "goal": (),
    "run": ("agent", "model", "checkin"),
    "text": (*_RUN_KEYS, *AGENT_KEYS),
    "gate": (*_WORK_KEYS, *_RUN_KEYS, *AGENT_KEYS),
}

LONGEST_NAME = 100
NAME_RULE = f"A name is one line of at most {LONGEST_NAME} characters, without `/`."


class StepReader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._agents = catalog.agents(config)

    def step(self, fields: Fields, defaults: Defaults) -> StepSpec:
        """Without its `needs`, which only the whole plan can check."""
        fields.allow_only(KEYS)
        if not (name := name_in(fields)):
            fields.problem("name", "This step needs a `name`.")
        kind = self._kind(fields)
        for key in NOT_FOR[kind]:
            if key in fields.nodes and (key, fields.nodes[key].value) != ("agent", "shell"):
                fields.problem(key, f"`{key}` means nothing for a `{kind}` step.")
        chosen = self._chosen(fields, defaults)
        workspace, folder = self._workspace(fields)
        talks = kind in ("prompt", "goal")
        resolves = fields.one_of("on_conflict", ["block", "resolve"]) == "resolve"
        return StepSpec(
            name=name or "",
            kind=kind,
            text=self._text(fields, kind),
            title=fields.word("title"),
            verify=tuple(command for _, command in fields.texts("verify")),
            guard=tuple(command for _, command in fields.texts("guard")),
            retries=fields.count("retries", least=0) or 0,
            workspace=workspace,
            dir=folder,
            profile=chosen.profile or "worker" if talks or kind == "run" else None,
            agent=chosen.agent if talks else "shell" if kind == "run" else None,
            model=chosen.model if talks else None,
            archetype=fields.word("archetype"),
            project=fields.word("project"),
            touches=_touches(fields),
            checkin=fields.truth("checkin"),
            timeout=fields.seconds("timeout"),
            on_conflict="resolve" if resolves else "block",
        )

    def choices(self, fields: Fields) -> Defaults:
        return Defaults(
            profile=fields.one_of("profile", self._config.profiles),
            agent=fields.one_of("agent", self._agents),
            model=fields.word("model"),
        )

    def _chosen(self, fields: Fields, plan: Defaults) -> Defaults:
        """The plan's choices give way to a profile of the step's own that makes them."""
        own, archetype = self.choices(fields), fields.word("archetype")
        name = own.profile or (archetype if archetype in self._config.profiles else None)
        profile = self._config.profiles[name] if name else None
        if profile and profile.agent:
            return Defaults(profile=name, agent=own.agent, model=own.model)
        another_agent = own.agent and plan.agent and own.agent != plan.agent
        model = own.model or (None if another_agent or (profile and profile.model) else plan.model)
        return Defaults(profile=name or plan.profile, agent=own.agent or plan.agent, model=model)

    def _kind(self, fields: Fields) -> StepKind:
        kinds: list[StepKind] = [kind for kind in KINDS if kind in fields.nodes]
        if len(kinds) > 1:
            fields.problem(kinds[1], f"A step is one thing, but this has {' and '.join(kinds)}.")
        elif not kinds:
            fields.problem(
                "name", "This step needs one of `prompt`, `run`, `goal`, `gate` and `text`."
            )
        return kinds[0] if kinds else "prompt"

    def _text(self, fields: Fields, kind: StepKind) -> str:
        if kind not in fields.nodes:
            return ""
        if isinstance(value := fields.nodes[kind].value, str | None) and not (value or "").strip():
            if kind != "text":  # Whoever claims it may write it.
                fields.problem(kind, f"`{kind}` is empty.")
        elif kind == "gate":
            fields.one_of("gate", ["human"])
        elif isinstance(value, str) and len(value.encode()) > self._config.limits.prompt_bytes:
            limit = f"{self._config.limits.prompt_bytes:,} bytes (limits.prompt_bytes)"
            fields.problem(kind, f"`{kind}` is over the limit of {limit}.")
        else:
            return fields.text(kind) or ""
        return ""

    def _workspace(self, fields: Fields) -> tuple[WorkspaceKind, str | None]:
        kind, colon, folder = (fields.word("workspace") or "").partition(":")
        if colon and kind.lower() == "dir":
            if not folder.strip():
                fields.problem("workspace", "`dir:` needs a path, as in `dir:.`.")
            return "dir", folder.strip()
        word = fields.one_of("workspace", ["worktree", "scratch", "dir:PATH"])
        return "scratch" if word == "scratch" else "worktree", None


def is_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and not re.search(r"[/\x00-\x1f\x7f-\x9f]", name)


def name_in(fields: Fields, key: str = "name") -> str | None:
    name = fields.word(key)
    if name and not is_name(name):
        fields.problem(key, NAME_RULE)
    return name


def _touches(fields: Fields) -> tuple[str, ...]:
    patterns = [pattern for _, pattern in fields.texts("touches")]
    if len(patterns) > (most := scopes.MOST_PATTERNS):
        fields.problem("touches", f"`touches` is over the limit of {most} patterns. Name folders.")
    for pattern in patterns[:most]:
        if why := scopes.problem(pattern):
            fields.problem("touches", f"`{pattern[:100]}` cannot be a scope: {why}.")
    return tuple(patterns)


def written(spec: StepSpec) -> dict[str, Any]:
    """As a plan file has it, without what is the default."""
    keys = {
        key: getattr(spec, key, None) for key in KEYS if key not in (*KINDS, *NOT_FOR[spec.kind])
    }
    keys |= {"workspace": spec.place} if "workspace" in keys else {}
    usual = {
        "workspace": "worktree",
        "on_conflict": "block",
        "profile": not spec.archetype and "worker",
    }
    given = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in keys.items()
        if value and value != usual.get(key)
    }
    return {"name": spec.name, spec.kind: "human" if spec.kind == "gate" else spec.text} | given
