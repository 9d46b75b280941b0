"""Reads a `*.workflow.yaml` into a `Template`, or refuses it with every problem and its line."""

from typing import NamedTuple

from .. import text
from ..config import Config
from ..formats.fields import Fields, suggestion
from ..formats.keys import Anything, Keys, NestedByName, NestedList, OneOf, Text, Truth, Word
from ..formats.yaml import Problems, parse
from ..model.graph import blockers_first, cycles
from ..model.steps import StepSpec
from ..model.workflows import Param, Stage, Template
from ..plans import planfile, stepfile
from . import interpolation, scripts, stagefile, values
from .interpolation import PARAMS, Reference
from .stagefile import StageKeys, TypeName

LANES = {"profile": None, "codex": "codex", "claude-code": "claude"}
"""Each with its agent."""


class _ParamKeys(Keys):
    type = TypeName("The default is `string`.")
    required = Truth("It must be given a value.")
    default = Anything("Its value if it is given none.")
    description = Text("For readers.")


class _RoleKeys(Keys):
    lane = OneOf(LANES, "Picks the agent, if the profile names none.")
    description = Text("For readers.")


class TemplateKeys(Keys):
    name = Word("The plan gets this name, made unique.", required=True)
    version = Word("The template's own version.", required=True)
    description = Text("For readers.")
    params = NestedByName(_ParamKeys, "Values given at the start, for `${params.NAME}`.")
    roles = NestedByName(_RoleKeys, "Each is bound to a profile at the start.")
    stages = NestedList(
        StageKeys,
        "A stage is a mapping with an `id`.",
        "The stages, in any order.",
        required=True,
        also={"minItems": 1},
    )
    for_editors = Text("For your editor.", name="$schema")


class Read(NamedTuple):
    template: Template
    warnings: tuple[str, ...]


def read(file: str, data: bytes, config: Config) -> Read:
    text.check_size(file, len(data), config.limits.plan_file_bytes, "plan_file_bytes")
    problems = Problems(file)
    root = parse(file, data, problems)
    if not isinstance(root.value, dict):
        problems.add(root.line, "A template is a mapping with `name`, `version` and `stages`.")
        raise problems.error()
    if (stages := root.value.get("stages")) and isinstance(stages.value, list):
        planfile.check_count(f"{file} has", len(stages.value), config.limits)
    template = _Reader(Fields(root, problems), problems).template()
    return Read(template, problems.warnings())


class _Reader:
    def __init__(self, top: Fields, problems: Problems) -> None:
        self._top = top
        self._problems = problems
        params, roles = TemplateKeys.params.read(top), TemplateKeys.roles.read(top)
        self._params = {name: _param(params.mapping(name)) for name in params.nodes}
        self._lanes = {name: _lane(roles.mapping(name)) for name in roles.nodes}
        self._stages: dict[str, Stage] = {}
        self._fields: dict[str, Fields] = {}

    def template(self) -> Template:
        top = self._top
        top.warn_of_others(TemplateKeys.declared())
        top.require("name", "version")
        description = TemplateKeys.description.read(top) or ""
        version = TemplateKeys.version.read(top) or ""
        name = " ".join(text.printable(TemplateKeys.name.read(top) or "").replace("/", "-").split())
        self._read_stages()
        for each, fields in self._fields.items():
            self._check_links(self._stages[each], fields)
            self._check_references(self._stages[each], fields)
        needs = {name: [*filter(self._stages.get, s.needs)] for name, s in self._stages.items()}
        for walk in cycles(needs):
            cycle = f"A cycle, each needing the next: {' -> '.join(walk)}."
            self._fields[walk[0]].problem("needs", cycle)
        if self._problems:
            raise self._problems.error()
        outline = [StepSpec(name=s.id, kind="text", needs=s.needs) for s in self._stages.values()]
        return Template(
            name=name[: stepfile.LONGEST_NAME] or "workflow",
            version=version,
            description=description,
            params=self._params,
            lanes=self._lanes,
            stages={each.name: self._stages[each.name] for each in blockers_first(outline)},
        )

    def _read_stages(self) -> None:
        listed = TemplateKeys.stages.read(self._top)
        if not listed:
            self._top.problem("stages", "A template needs `stages`: a list of at least one stage.")
        for fields in listed:
            stage = stagefile.stage(fields)
            if first := self._fields.get(stage.id):
                duplicate = f"`{stage.id}` is a duplicate of the stage on line {first.line}."
                fields.problem("id", duplicate)
            elif stage.id:
                self._stages[stage.id], self._fields[stage.id] = stage, fields

    def _check_links(self, stage: Stage, fields: Fields) -> None:
        stages, problems = self._stages, self._problems
        if stage.role and stage.role not in self._lanes:
            hint = suggestion(stage.role, self._lanes, problems)
            fields.problem("role", f"The role `{stage.role}` is not declared in `roles`.{hint}")
        named = StageKeys.needs.with_lines(fields)
        named += [(fields.nodes["expand"].line, stage.expand.source)] if stage.expand else []
        for line, name in (each for each in named if each[1] not in stages):
            problems.add(line, f"There is no stage `{name}`.{suggestion(name, stages, problems)}")
        if (expand := stage.expand) and (source := stages.get(expand.source)):
            if not source.shape:
                fields.problem("expand", f"`{source.id}` has no `expand_out` to fan out over.")
            elif source.shape.key != expand.key:
                has = f"The `expand_out.key` of `{source.id}` is `{source.shape.key}`"
                fields.problem("expand", f"{has}, not `{expand.key}`.")
        stem, _, index = stage.id.rpartition("-")
        other = stages.get(stem) if index.isdecimal() else None
        source = other and other.expand and stages.get(other.expand.source)
        most = source.shape.most if source and source.shape else 0
        if other and other.instance(int(index)) == stage.id and int(index) < most:
            clash = f"`{stage.id}` is also the name of a step of the fan-out `{stem}`."
            fields.problem("id", f"{clash} Give this stage another id.")

    def _check_references(self, stage: Stage, fields: Fields) -> None:
        texts = [("title", stage.title), ("body", stage.body), ("workspace", stage.path)]
        for key, written in [*texts, *(("verify", command) for command in stage.verify)]:
            for reference in interpolation.references(written):
                if fault := self._fault(stage, reference, key):
                    fields.problem(key, f"`{reference}` {fault}")
            plain = "".join(part for part in interpolation.parse(written) if isinstance(part, str))
            if key == "workspace" and "${" in plain:
                fields.problem(key, "Only `${params.NAME}` can be used in a workspace.")
            for scope in _scopes(stage):
                if written.count(f"${{{scope}}}") > written.count(f"$${{{scope}}}"):
                    fields.problem(key, f"`${{{scope}}}` needs a name, as in `${{{scope}.NAME}}`.")
                elif plain.count(f"${{{scope}.") > written.count(f"$${{{scope}."):
                    fields.problem(key, f"`${{{scope}.` has no closing brace.")

        def is_number(reference: Reference) -> bool:
            # A param is judged by its value, when the workflow starts.
            return reference.scope == PARAMS or stagefile.is_number(
                self._stages, stage, reference.name
            )

        for command in stage.verify:
            for fault in scripts.faults(command, is_number):
                fields.problem("verify", fault)

    def _fault(self, stage: Stage, reference: Reference, key: str) -> str | None:
        expand, name = stage.expand, reference.name
        if reference.scope == PARAMS:
            if name in self._params:
                return None
            return f"is not declared in `params`.{suggestion(name, self._params, self._problems)}"
        if key == "workspace":
            return "cannot be used in a workspace, where only `${params.NAME}` can."
        if not expand or reference.scope != expand.alias:
            hint = suggestion(reference.scope, _scopes(stage), self._problems)
            return f"names neither a param nor this stage's item.{hint} A plain `${{` is `$${{`."
        source = self._stages.get(expand.source)
        if not (source and source.shape) or name in source.shape.fields:
            return None
        if self._fields[source.id].mapping("expand_out").mapping("item").nodes:
            hint = suggestion(name, source.shape.fields, self._problems)
            return f"is not a field in the `expand_out.item` of `{source.id}`.{hint}"
        # A source that declares no fields owes those that are used.
        source.shape.fields[name] = "any"
        return None


def _scopes(stage: Stage) -> list[str]:
    return [PARAMS, stage.expand.alias] if stage.expand else [PARAMS]


def _param(fields: Fields) -> Param:
    fields.warn_of_others(_ParamKeys.declared())
    kind = _ParamKeys.type.read(fields)
    default = _ParamKeys.default.read(fields)
    if default is not None and (fault := values.fault(default, kind)):
        fields.problem("default", f"`default` {fault}.")
    return Param(type=kind, required=_ParamKeys.required.read(fields), default=default)


def _lane(fields: Fields) -> str:
    fields.warn_of_others(_RoleKeys.declared())
    return _RoleKeys.lane.read(fields) or "profile"
