"""Reads a plan file into a `PlanSpec`, or refuses it with every problem and its line."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import text
from ..config import Config, Limits
from ..formats.fields import Fields, suggestion
from ..formats.keys import Count, Keys, NestedList, OneOf, Schema, Text, Texts, Truth, Word
from ..formats.yaml import Node, Problems, parse
from ..model.graph import blockers_first, cycles
from ..model.plans import Defaults, PlanSpec
from ..model.steps import StepSpec
from . import stepfile
from .step_reader import StepReader
from .stepfile import BudgetKey, Name, StepKeys

COORDINATORS = ("coord", "coordinator")


class _NodeKeys(StepKeys):
    kind = OneOf(["worker", "subcoord"], "A `subcoord` has a `goal`.")

    @classmethod
    def schema(cls) -> Schema:
        """A `subcoord` may have both a prompt and a goal."""
        return {key: value for key, value in super().schema().items() if key != "oneOf"}


class _EdgeKeys(Keys):
    blocked = Word("The step that waits.", required=True)
    blocker = Word("What it waits for.", required=True)


_A_STEP = "A step is a mapping with a `name`."
_AN_EDGE = "An edge is a mapping of `blocked` and `blocker`."


class PlanKeys(Keys):
    name = Name("The default is the file's name. One that is taken gets a number.")
    orchestrator = Name("Another word for `name`.")
    base = Word("The branch, tag or commit that worktrees start from.")
    base_branch = Word("Another word for `base`.")
    parallel = Count(1, "How many steps work at once.")
    verify = Texts("Commands that the work of all its steps must pass together before it lands.")
    budget = BudgetKey("What all its runs may spend together, those of sub-plans included.")
    sandbox = Truth("Its steps and its landing's checks run in a sandbox.")
    for_editors = Text("For your editor.", name="$schema")
    steps = NestedList(StepKeys, _A_STEP, "The steps, in any order.")
    nodes = NestedList(_NodeKeys, _A_STEP, "With `edges`, another way to write `steps`.")
    edges = NestedList(_EdgeKeys, _AN_EDGE, "Another way to write `needs`.")
    host = Word("Where its steps work: a host's name, a label, `local` or `any`.")
    profile, agent, model = StepKeys.profile, StepKeys.agent, StepKeys.model

    @classmethod
    def schema(cls) -> Schema:
        some_steps = [{"required": [key.name]} for key in (cls.steps, cls.nodes, cls.edges)]
        return super().schema() | {"anyOf": some_steps}


class Existing(NamedTuple):
    """The plan that a file's steps are to join."""

    name: str | None = None
    needs: Mapping[str, Sequence[str]] = {}
    defaults: Defaults = Defaults()
    coordinator: str | None = None
    joins: Mapping[str, str | None] = {}
    """For each of its candidates, the step that it is one of."""


class _Edge(NamedTuple):
    line: int
    step: str
    blocker: str


def read(file: str, data: bytes, config: Config, existing: Existing | None = None) -> PlanSpec:
    text.check_size(file, len(data), config.limits.plan_file_bytes, "plan_file_bytes")
    return _Reader(file, config, existing or Existing()).plan(data)


def check_count(what_has: str, steps: int, limits: Limits) -> None:
    if steps > limits.plan_steps:
        raise Refused(
            "limit",
            f"{what_has} {steps:,} steps, over the limit of {limits.plan_steps:,}.",
            "Split the plan, or raise limits.plan_steps in the configuration.",
        )


class _Reader:
    def __init__(self, file: str, config: Config, existing: Existing) -> None:
        self._file = file
        self._config = config
        self._existing = existing
        self._reader = StepReader(config)
        self._problems = Problems(file)
        self._steps: dict[str, StepSpec] = {}
        self._lines: dict[str, int] = {}
        self._renamed: dict[str, str] = {}
        self._edges: list[_Edge] = []

    def plan(self, data: bytes) -> PlanSpec:
        root = parse(self._file, data, self._problems)
        if not isinstance(root.value, dict):
            self._problems.add(root.line, "A plan is a mapping with a `steps` list.")
            raise self._problems.error()
        fields = Fields(root, self._problems)
        fields.allow_only(PlanKeys.declared())
        name = PlanKeys.name.read(fields) or PlanKeys.orchestrator.read(fields)
        base = PlanKeys.base.read(fields) or PlanKeys.base_branch.read(fields)
        parallel = PlanKeys.parallel.read(fields)
        verify = PlanKeys.verify.read(fields)
        budget = PlanKeys.budget.read(fields)
        sandbox = PlanKeys.sandbox.read(fields)
        own = self._reader.choices(fields)
        defaults = self._existing.defaults if own == Defaults() else own
        defaults = replace(defaults, host=self._reader.host(fields) or self._existing.defaults.host)
        self._read_steps(fields, defaults)
        for edge in PlanKeys.edges.read(fields):
            edge.allow_only(_EdgeKeys.declared())
            blocked = _EdgeKeys.blocked.read(edge) or ""
            blocker = _EdgeKeys.blocker.read(edge) or ""
            self._edges.append(_Edge(edge.line, self._renamed.get(blocked, blocked), blocker))
        needs = self._needs()
        if self._problems:
            raise self._problems.error()
        steps = [replace(step, needs=tuple(needs[step.name])) for step in self._steps.values()]
        return PlanSpec(
            name=name or _name_of_file(self._file),
            base=base,
            parallel=parallel,
            sandbox=sandbox,
            verify=verify,
            budget=budget,
            defaults=defaults,
            steps=blockers_first(steps),
            links=tuple(
                (step, blocker)
                for step, had in self._existing.needs.items()
                for blocker in needs[step]
                if blocker not in had
            ),
            renamed=self._renamed,
        )

    def _read_steps(self, plan: Fields, defaults: Defaults) -> None:
        steps, nodes = PlanKeys.steps.read(plan), PlanKeys.nodes.read(plan)
        if not (
            steps or nodes or self._problems or (self._existing.name and "edges" in plan.nodes)
        ):
            plan.problem("steps", "A plan needs `steps`: a list of at least one step.")
        check_count(f"{self._file} has", len(steps) + len(nodes), self._config.limits)
        read = [
            (fields, self._reader.step(fields, defaults))
            for fields in (*steps, *map(_as_step, nodes))
        ]
        taken = {step.name for _, step in read} | self._existing.needs.keys()
        for at, (fields, step) in enumerate(read):
            first = self._lines.get(self._renamed.get(step.name, step.name))
            if first and at < len(steps):
                fields.problem("name", f"`{step.name}` is a duplicate of the step on line {first}.")
            elif first or step.name in self._existing.needs:
                taken.add(name := text.unique(step.name, taken.__contains__))
                self._renamed |= {} if first else {step.name: name}
                step = replace(step, name=name)
            if step.name:
                self._lines.setdefault(step.name, fields.line)
                self._take(fields, self._reader.with_candidates(fields, step, defaults), taken)
        check_count(f"{self._file} has", len(self._steps), self._config.limits)

    def _take(self, fields: Fields, steps: list[StepSpec], taken: set[str]) -> None:
        """One step, or its candidates and then their join."""
        for step in steps:
            if step.candidate_of and step.name in taken:
                problem = f"Its candidates need the name `{step.name}`, which another step has."
                fields.problem("candidates", problem)
            taken.add(step.name)
            self._steps.setdefault(step.name, step)
        needs = StepKeys.needs.with_lines(fields)
        self._edges += [_Edge(line, steps[-1].name, name) for line, name in needs]

    def _needs(self) -> dict[str, list[str]]:
        """Of every step, those that the plan has already among them."""
        needs: dict[str, dict[str, None]] = {name: {} for name in self._steps}
        needs |= {name: dict.fromkeys(had) for name, had in self._existing.needs.items()}
        needs |= {s.name: dict.fromkeys(s.needs) for s in self._steps.values() if s.candidates}
        lines = dict(self._lines)
        for line, step, written in self._edges:
            step = step.removeprefix(f"{self._existing.name}/")
            # With the plan's name before it, it is the step that had the name first.
            blocker = self._renamed.get(written, written).removeprefix(f"{self._existing.name}/")
            for name in (name for name in (step, blocker) if name not in needs):
                self._problems.add(line, self._unknown(name, needs))
            if step in needs and blocker in needs:
                for each in (step in self._steps and self._steps[step].candidates) or [step]:
                    needs[each][blocker] = None
                    lines.setdefault(each, line)
            new = self._steps.get(blocker)
            if join := new.candidate_of if new else self._existing.joins.get(blocker):
                self._problems.add(line, f"`{blocker}` may not be kept. Wait for `{join}` instead.")
        found = {name: list(blockers) for name, blockers in needs.items()}
        for walk in cycles(found):
            line = next(lines[name] for name in walk if name in lines)
            self._problems.add(line, f"A cycle, each needing the next: {' -> '.join(walk)}.")
        return found

    def _unknown(self, name: str, known: Mapping[str, object]) -> str:
        if not name:
            return "An edge needs the names of both its steps."
        if "/" in name:
            return f"`{name}` is not in this plan, and an edge cannot cross plans."
        if name in (*COORDINATORS, self._existing.coordinator):
            return f"`{name}` is the coordinator, which no step can wait for."
        return f"There is no step `{name}`.{suggestion(name, known, self._problems)}"


def _as_step(node: Fields) -> Fields:
    """A node says with `kind` what a step says by having `prompt` or `goal`."""
    kind = _NodeKeys.kind.read(node)
    unused = {"kind", *(key for key in ("prompt", "goal") if not node.word(key))}
    if kind == "subcoord":
        unused.add("prompt")
        if "goal" in unused:
            node.problem("kind", "A `subcoord` needs a `goal`.")
        elif context := node.word("prompt"):
            goal = node.nodes["goal"]
            node.nodes = node.nodes | {"goal": Node(goal.line, f"{goal.value}\n\n{context}")}
    node.nodes = {key: value for key, value in node.nodes.items() if key not in unused}
    return node


def _name_of_file(file: str) -> str:
    stem = PurePath(file).stem.removesuffix(".plan")
    return (
        "plan" if file == "-" else text.printable(stem)[: stepfile.LONGEST_NAME].strip() or "plan"
    )
