"""Reads one stage of a template, without what only the whole template can check."""

import re
from collections.abc import Mapping

from ..formats.fields import Fields
from ..formats.keys import Count, Key, Keys, Nested, OneOf, Schema, Text, Texts, Word, without
from ..model.workflows import Expand, Shape, Stage
from ..model.workspaces import WorkspaceKind
from ..plans.stepfile import Name, Place
from . import values
from .interpolation import PARAMS

_NOT_FOR_GATE = ("role", "verify", "retry", "expand_out")
_MOST_ITEMS = 50
_TYPE_NAMES = list(dict.fromkeys(values.TYPES.values()))


class TypeName(Key[str]):
    def read(self, fields: Fields) -> str:
        return _type_in(fields, self.name, "string")

    def shape(self) -> Schema:
        return {"examples": _TYPE_NAMES}


class _TypesByName(Key[dict[str, str]]):
    def read(self, fields: Fields) -> dict[str, str]:
        types = fields.mapping(self.name)
        return {name: _type_in(types, name, "any") for name in types.nodes}

    def shape(self) -> Schema:
        return {"type": ["object", "null"], "additionalProperties": {"examples": _TYPE_NAMES}}


class _ExpandKeys(Keys):
    over = Word(
        "The list, as STAGE.KEY.", required=True, also={"type": "string", "pattern": r"^[^.]+\.."}
    )
    alias = Word("The item's name, for `${NAME.FIELD}`.", name="as", required=True)


class _ListKeys(Keys):
    key = Word("The name of the list in the handoff's metadata.", required=True)
    item = _TypesByName("The fields of an item, with their types.")
    most = Count(0, "The most items that the list may have.", name="max")


class _VerifyKeys(Keys):
    command = Texts("Commands that Heeler runs once the step is done.", required=True)
    retry = Count(0, "How often a failed `verify` goes back to the same agent.")


class _Verify(Texts):
    """As a plan file has it, or as a mapping."""

    def shape(self) -> Schema:
        return {"anyOf": [super().shape(), _VerifyKeys.schema()]}


class StageKeys(Keys):
    id = Name("The name of its step.", required=True)
    role = Word("Who does it: one of `roles`.")
    title = Word("The first line of the prompt.")
    body = Text("The rest of the prompt.")
    needs = Texts("The stages that must finish first.")
    gate = OneOf(["human"], "It waits for your approval.")
    workspace = Place("(dir|worktree)", "`scratch`, the default, `dir:PATH` or `worktree:REPO`.")
    expand = Nested(_ExpandKeys, "One step for each item.")
    expand_out = Nested(_ListKeys, "The list it hands over.")
    verify = _Verify("Commands that Heeler runs once the step is done.")
    retry = _VerifyKeys.retry

    @classmethod
    def schema(cls) -> Schema:
        gate = {"required": ["gate"]} | without(_NOT_FOR_GATE)
        worked = {"required": ["role"]} | without(["gate"])
        return super().schema() | {"oneOf": [worked, gate]}


def stage(fields: Fields) -> Stage:
    fields.warn_of_others(StageKeys.declared())
    if not (name := StageKeys.id.read(fields)):
        fields.problem("id", "This stage needs an `id`.")
    role, is_gate = StageKeys.role.read(fields), bool(fields.word("gate"))
    StageKeys.gate.read(fields)
    if is_gate:
        for key in _NOT_FOR_GATE:
            if key in fields.nodes and fields.nodes[key].value is not None:
                fields.problem(key, f"A gate is decided by the operator, so it has no `{key}`.")
    elif not role:
        fields.problem("role", "This stage needs a `role`, or `gate: human`.")
    expand, shape = _expand(fields), _shape(fields)
    workspace, path = _workspace(fields)
    if expand and shape:
        fields.problem("expand_out", "A fan-out cannot be a source too: fan-outs do not nest.")
    if expand and workspace == "scratch" and not is_gate:
        advice = "Give it `workspace: worktree:REPO` or `dir:PATH`."
        fields.problem("workspace", f"A fan-out cannot work in `scratch`. {advice}")
    needs = [*StageKeys.needs.read(fields), *([expand.source] if expand else [])]
    verify, retries = _verify(fields)
    return Stage(
        id=name or "",
        title=StageKeys.title.read(fields) or "",
        role=None if is_gate else role,
        body=StageKeys.body.read(fields) or "",
        needs=tuple(dict.fromkeys(needs)),
        workspace="scratch" if is_gate else workspace,
        path=path,
        expand=expand,
        shape=shape,
        verify=verify,
        retries=retries,
    )


def is_number(stages: Mapping[str, Stage], stage: Stage, field: str) -> bool:
    """The source of its items declares this field of theirs to be one."""
    source = stage.expand and stages.get(stage.expand.source)
    return bool(source and source.shape and source.shape.fields.get(field) in ("integer", "number"))


def _type_in(fields: Fields, key: str, default: str) -> str:
    """The format leaves the names of types open, so an unknown one only goes unchecked."""
    node = fields.nodes.get(key)
    if not node or node.value is None:
        return default
    if not isinstance(node.value, str):
        return "list" if isinstance(node.value, list) else "any"
    if not (kind := values.TYPES.get(node.value.strip().lower())):
        known = ", ".join(_TYPE_NAMES)
        fields.warn(key, f"The type `{node.value}` is not checked. These are: {known}.")
    return kind or "any"


def _expand(stage: Fields) -> Expand | None:
    if not (fields := StageKeys.expand.read(stage)).nodes:
        return None
    fields.warn_of_others(_ExpandKeys.declared())
    source, _, key = (_ExpandKeys.over.read(fields) or "").partition(".")
    alias = _ExpandKeys.alias.read(fields) or ""
    if alias == PARAMS or not re.fullmatch(r"[\w-]+", alias):
        fields.problem("as", "`expand` needs `as`: one word for the item, other than `params`.")
    if not (source and key):
        fields.problem("over", "`expand` needs `over` as STAGE.KEY, with a dot between the two.")
        return None
    return Expand(source=source, key=key, alias=alias)


def _shape(stage: Fields) -> Shape | None:
    if not (fields := StageKeys.expand_out.read(stage)).nodes:
        return None
    fields.warn_of_others(_ListKeys.declared())
    if not (key := _ListKeys.key.read(fields)):
        fields.problem("key", "`expand_out` needs a `key`: the name of its list in the metadata.")
    item, most = _ListKeys.item.read(fields), _ListKeys.most.read(fields)
    return Shape(key=key or "", fields=item, most=_MOST_ITEMS if most is None else most)


def _workspace(fields: Fields) -> tuple[WorkspaceKind, str]:
    kind, colon, path = (StageKeys.workspace.read(fields) or "").partition(":")
    kind, path = kind.strip().lower(), path.strip()
    if colon and kind in ("dir", "worktree"):
        if not path:
            fields.problem("workspace", f"`{kind}:` needs a path, as in `{kind}:.`.")
        return kind, path
    if kind == "worktree":
        return kind, "."
    StageKeys.workspace.among(fields, ["scratch", "dir:PATH", "worktree:REPO"])
    return "scratch", ""


def _verify(stage: Fields) -> tuple[tuple[str, ...], int]:
    node, fields, key = stage.nodes.get("verify"), stage, StageKeys.verify
    if node and isinstance(node.value, dict):
        fields, key = stage.mapping("verify"), _VerifyKeys.command
        fields.warn_of_others(_VerifyKeys.declared())
    commands = key.read(fields)
    retries = _VerifyKeys.retry.read(fields) or StageKeys.retry.read(stage) or 0
    if not commands and fields is not stage:
        stage.problem("verify", "`verify` needs a `command`.")
    elif retries and not commands and fields is stage:
        stage.warn("retry", "`retry` does nothing without `verify`.")
    return commands, retries
