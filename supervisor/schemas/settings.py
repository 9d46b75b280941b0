"""The schemas of the TOML files, from their sections' fields and docstrings."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from .. import config
from ..formats.toml import Section
from ..workspaces import repo_config
from .shapes import Schema, mapping


def configuration() -> Schema:
    sections = _sections(config.Config)
    return sections.pop("Config") | {"$defs": sections}


def repository() -> Schema:
    worktree = _sections(repo_config.Worktree)["Worktree"]
    for each in worktree["properties"].values():
        each["type"] = ["string", "array"]
    return mapping(["worktree"], {"worktree": (worktree, "What a new worktree needs.")})


def _sections(top: type[Section]) -> dict[str, Schema]:
    _, sections = msgspec.json.schema_components([top])
    for kind in Section.__subclasses__():
        if section := sections.get(kind.__name__):
            section["additionalProperties"] = False
            for name, description in _docstrings(kind):
                section["properties"][name]["description"] = description
    return sections


def _docstrings(kind: type[Section]) -> Iterator[tuple[str, object]]:
    [declaration] = ast.parse(inspect.getsource(kind)).body
    for pair in pairwise(ast.iter_child_nodes(declaration)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=text)):
                yield name, text
