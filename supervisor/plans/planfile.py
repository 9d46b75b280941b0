"""Reads a plan file into a `PlanSpec`, or refuses it with every problem and its line."""

import re
from pathlib import PurePath
from typing import get_args

from ...recovery.errors import Refused
from .. import documents, text
from ..agents import catalog
from ..config import Config
from ..documents import Node, Problems
from ..fields import Fields, suggestion
from ..runs.records import WorkspaceKind
from . import ordering
from .records import PlanSpec, StepKind, StepSpec

_KINDS: tuple[StepKind, ...] = get_args(StepKind)
_AGENT_KEYS = ("profile", "agent", "model")
_PLAN_KEYS = ("name", "base", "parallel", "steps", "$schema", *_AGENT_KEYS)
_STEP_KEYS = ("name", "title", "needs", "verify", "workspace", *_KINDS, *_AGENT_KEYS)
_NOT_FOR: dict[StepKind, tuple[str, ...]] = {
    "prompt": (),
    "run": ("agent", "model"),
    "gate": ("verify", "workspace", *_AGENT_KEYS),
}

# Reserved, and refused by name so that nobody takes them to have an effect.
_PLAN_KEYS_NOT_BUILT = ("nodes", "edges")
_KINDS_NOT_BUILT = ("goal", "text")
_STEP_KEYS_NOT_BUILT = (
    *_KINDS_NOT_BUILT,
    *("touches", "retries", "archetype", "project", "guard", "checkin", "timeout", "on_conflict"),
)

_LONGEST_NAME = 100


def read(file: str, data: bytes, config: Config) -> PlanSpec:
    text.check_size(file, len(data), config.limits.plan_file_bytes, "plan_file_bytes")
    return _Reader(file, config).plan(data)


class _Reader:
    def __init__(self, file: str, config: Config) -> None:
        self._file = file
        self._config = config
        self._agents = catalog.agents(config)
        self._problems = Problems(file)

    def plan(self, data: bytes) -> PlanSpec:
        root = documents.parse(self._file, data, self._problems)
        if not isinstance(root.value, dict):
            self._problems.add(root.line, "A plan is a mapping with a `steps` list.")
            raise self._problems.error()
        fields = Fields(root, self._problems)
        fields.allow_only(_PLAN_KEYS, _PLAN_KEYS_NOT_BUILT)
        name = self._name(fields) or _name_of_file(self._file)
        base, parallel = fields.word("base"), fields.count("parallel")
        steps = self._steps(fields)
        if self._problems:
            raise self._problems.error()
        return PlanSpec(
            name=name, base=base, parallel=parallel, steps=ordering.blockers_first(steps)
        )

    def _steps(self, plan: Fields) -> list[StepSpec]:
        defaults = self._agent_keys(plan)
        nodes = plan.nodes.get("steps", Node(plan.line, None)).value
        if not isinstance(nodes, list) or not nodes:
            plan.problem("steps", "A plan needs `steps`: a list of at least one step.")
            return []
        if len(nodes) > (limit := self._config.limits.plan_steps):
            raise Refused(
                "limit",
                f"{self._file} has {len(nodes):,} steps, over the limit of {limit:,}.",
                "Split the plan, or raise limits.plan_steps in the configuration.",
            )
        steps: dict[str, StepSpec] = {}
        lines: dict[str, int] = {}
        wanted: list[tuple[int, str]] = []
        for node in nodes:
            if not isinstance(node.value, dict):
                self._problems.add(node.line, "A step is a mapping with a `name`.")
                continue
            fields = Fields(node, self._problems)
            needs = fields.texts("needs")
            wanted += needs
            step = self._step(fields, tuple(dict.fromkeys(name for _, name in needs)), defaults)
            if step.name in steps:
                fields.problem(
                    "name", f"`{step.name}` is a duplicate of the step on line {lines[step.name]}."
                )
            elif step.name:
                steps[step.name], lines[step.name] = step, node.line
        for line, name in wanted:
            if name not in steps:
                hint = suggestion(name, steps, self._problems)
                self._problems.add(line, f"There is no step `{name}`.{hint}")
        for walk in ordering.cycles({name: step.needs for name, step in steps.items()}):
            spelled = " -> ".join(walk)
            self._problems.add(lines[walk[0]], f"A cycle, each needing the next: {spelled}.")
        return list(steps.values())

    def _step(
        self, fields: Fields, needs: tuple[str, ...], defaults: dict[str, str | None]
    ) -> StepSpec:
        fields.allow_only(_STEP_KEYS, _STEP_KEYS_NOT_BUILT)
        if not (name := self._name(fields)):
            fields.problem("name", "This step needs a `name`.")
        kind = self._kind(fields)
        for key in _NOT_FOR[kind]:
            if key in fields.nodes and (key, fields.nodes[key].value) != ("agent", "shell"):
                fields.problem(key, f"`{key}` means nothing for a `{kind}` step.")
        own = self._agent_keys(fields)
        chosen = {key: own[key] or defaults[key] for key in _AGENT_KEYS}
        # The plan's choices give way to a profile of the step's own that makes them.
        profile = self._config.profiles[own["profile"]] if own["profile"] else None
        if profile and profile.agent:
            chosen |= {"agent": own["agent"], "model": own["model"]}
        elif (profile and profile.model) or own["agent"] not in (
            None,
            defaults["agent"] or own["agent"],
        ):
            chosen["model"] = own["model"]
        workspace, folder = self._workspace(fields)
        return StepSpec(
            name=name or "",
            kind=kind,
            text=self._text(fields, kind),
            title=fields.word("title"),
            needs=needs,
            verify=tuple(command for _, command in fields.texts("verify")),
            workspace=workspace,
            dir=folder,
            profile=None if kind == "gate" else chosen["profile"] or "worker",
            agent={"prompt": chosen["agent"], "run": "shell", "gate": None}[kind],
            model=chosen["model"] if kind == "prompt" else None,
        )

    def _name(self, fields: Fields) -> str | None:
        name = fields.word("name")
        if name and (re.search(r"[/\x00-\x1f\x7f-\x9f]", name) or len(name) > _LONGEST_NAME):
            rule = f"one line of at most {_LONGEST_NAME} characters, without `/`"
            fields.problem("name", f"A name is {rule}.")
        return name

    def _kind(self, fields: Fields) -> StepKind:
        kinds: list[StepKind] = [kind for kind in _KINDS if kind in fields.nodes]
        if len(kinds) > 1:
            fields.problem(kinds[1], f"A step is one thing, but this has {' and '.join(kinds)}.")
        elif not kinds and not any(kind in fields.nodes for kind in _KINDS_NOT_BUILT):
            fields.problem("name", "This step needs one of `prompt`, `run` and `gate`.")
        return kinds[0] if kinds else "prompt"

    def _text(self, fields: Fields, kind: StepKind) -> str:
        if kind not in fields.nodes:
            return ""
        if isinstance(value := fields.nodes[kind].value, str | None) and not (value or "").strip():
            fields.problem(kind, f"`{kind}` is empty.")
        elif kind == "gate":
            fields.one_of("gate", ["human"])
        elif isinstance(value, str) and len(value.encode()) > self._config.limits.prompt_bytes:
            limit = f"{self._config.limits.prompt_bytes:,} bytes (limits.prompt_bytes)"
            fields.problem(kind, f"`{kind}` is over the limit of {limit}.")
        else:
            return fields.text(kind) or ""
        return ""

    def _agent_keys(self, fields: Fields) -> dict[str, str | None]:
        return {
            "profile": fields.one_of("profile", self._config.profiles),
            "agent": fields.one_of("agent", self._agents),
            "model": fields.word("model"),
        }

    def _workspace(self, fields: Fields) -> tuple[WorkspaceKind, str | None]:
        kind, colon, folder = (fields.word("workspace") or "").partition(":")
        if colon and kind.lower() == "dir":
            if not folder.strip():
                fields.problem("workspace", "`dir:` needs a path, as in `dir:.`.")
            return "dir", folder.strip()
        word = fields.one_of("workspace", ["worktree", "scratch", "dir:PATH"])
        return "scratch" if word == "scratch" else "worktree", None


def _name_of_file(file: str) -> str:
    stem = PurePath(file).stem.removesuffix(".plan")
    return "plan" if file == "-" else text.printable(stem)[:_LONGEST_NAME].strip() or "plan"
