"""Reads one stage of a template, without what only the whole template can check."""

import re

from ..formats.fields import Fields
from ..model.runs import WorkspaceKind
from ..model.workflows import Expand, Shape, Stage
from ..plans import stepfile
from . import values
from .interpolation import PARAMS

KEYS = ("id", "role", "title", "body", "needs", "gate", "workspace", "expand", "expand_out")
KEYS += ("verify", "retry")
NOT_FOR_GATE = ("role", "verify", "retry", "expand_out")
EXPAND_KEYS = ("over", "as")
SHAPE_KEYS = ("key", "item", "max")
VERIFY_KEYS = ("command", "retry")

_MOST_ITEMS = 50


def stage(fields: Fields) -> Stage:
    fields.warn_of_others(KEYS)
    if not (name := stepfile.name_in(fields, "id")):
        fields.problem("id", "This stage needs an `id`.")
    role, is_gate = fields.word("role"), bool(fields.word("gate"))
    fields.one_of("gate", ["human"])
    if is_gate:
        for key in NOT_FOR_GATE:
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
    needs = [need for _, need in fields.texts("needs")] + ([expand.source] if expand else [])
    verify, retries = _verify(fields)
    return Stage(
        id=name or "",
        title=fields.word("title") or "",
        role=None if is_gate else role,
        body=fields.text("body") or "",
        needs=tuple(dict.fromkeys(needs)),
        workspace="scratch" if is_gate else workspace,
        path=path,
        expand=expand,
        shape=shape,
        verify=verify,
        retries=retries,
    )


def type_in(fields: Fields, key: str, default: str) -> str:
    """The format leaves the names of types open, so an unknown one only goes unchecked."""
    node = fields.nodes.get(key)
    if not node or node.value is None:
        return default
    if not isinstance(node.value, str):
        return "list" if isinstance(node.value, list) else "any"
    if not (kind := values.TYPES.get(node.value.strip().lower())):
        known = ", ".join(dict.fromkeys(values.TYPES.values()))
        fields.warn(key, f"The type `{node.value}` is not checked. These are: {known}.")
    return kind or "any"


def _expand(stage: Fields) -> Expand | None:
    if not (fields := stage.mapping("expand")).nodes:
        return None
    fields.warn_of_others(EXPAND_KEYS)
    source, _, key = (fields.word("over") or "").partition(".")
    alias = fields.word("as") or ""
    if alias == PARAMS or not re.fullmatch(r"[\w-]+", alias):
        fields.problem("as", "`expand` needs `as`: one word for the item, other than `params`.")
    if not (source and key):
        fields.problem("over", "`expand` needs `over` as STAGE.KEY, with a dot between the two.")
        return None
    return Expand(source=source, key=key, alias=alias)


def _shape(stage: Fields) -> Shape | None:
    if not (fields := stage.mapping("expand_out")).nodes:
        return None
    fields.warn_of_others(SHAPE_KEYS)
    if not (key := fields.word("key")):
        fields.problem("key", "`expand_out` needs a `key`: the name of its list in the metadata.")
    item = fields.mapping("item")
    most = fields.count("max", least=0)
    return Shape(
        key=key or "",
        fields={name: type_in(item, name, "any") for name in item.nodes},
        most=_MOST_ITEMS if most is None else most,
    )


def _workspace(fields: Fields) -> tuple[WorkspaceKind, str]:
    kind, colon, path = (fields.word("workspace") or "").partition(":")
    kind, path = kind.strip().lower(), path.strip()
    if colon and kind in ("dir", "worktree"):
        if not path:
            fields.problem("workspace", f"`{kind}:` needs a path, as in `{kind}:.`.")
        return kind, path
    if kind == "worktree":
        return kind, "."
    fields.one_of("workspace", ["scratch", "dir:PATH", "worktree:REPO"])
    return "scratch", ""


def _verify(stage: Fields) -> tuple[tuple[str, ...], int]:
    """As a mapping, or as a plan file has it."""
    node, fields, key = stage.nodes.get("verify"), stage, "verify"
    if node and isinstance(node.value, dict):
        fields, key = stage.mapping("verify"), "command"
        fields.warn_of_others(VERIFY_KEYS)
    commands = tuple(command for _, command in fields.texts(key))
    retries = fields.count("retry", least=0) or stage.count("retry", least=0) or 0
    if not commands and fields is not stage:
        stage.problem("verify", "`verify` needs a `command`.")
    elif retries and not commands and fields is stage:
        stage.warn("retry", "`retry` does nothing without `verify`.")
    return commands, retries
