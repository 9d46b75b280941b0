"""A template as it was read, and the snapshot of it that a plan keeps."""

from typing import Any

from msgspec import Struct

from .workspaces import WorkspaceKind

Item = dict[str, Any]


class Param(Struct, frozen=True, kw_only=True, omit_defaults=True):
    type: str = "string"
    required: bool = False
    default: Any = None


class Expand(Struct, frozen=True, kw_only=True):
    source: str
    key: str
    alias: str


class Shape(Struct, frozen=True, kw_only=True):
    """The list that a source must hand over."""

    key: str
    fields: dict[str, str]
    """Each with its type."""
    most: int


class Stage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    title: str
    role: str | None = None
    """None for a gate."""
    body: str = ""
    needs: tuple[str, ...] = ()
    """A fan-out's source is among them, whether or not the template lists it."""
    workspace: WorkspaceKind = "scratch"
    path: str = ""
    """The folder or repository of its workspace."""
    expand: Expand | None = None
    shape: Shape | None = None
    verify: tuple[str, ...] = ()
    retries: int = 0

    def instance(self, index: int) -> str:
        return f"{self.id}-{index}"


class Template(Struct, frozen=True, kw_only=True):
    name: str
    version: str
    description: str
    params: dict[str, Param]
    lanes: dict[str, str]
    """By role."""
    stages: dict[str, Stage]
    """By id, with every blocker before its dependents."""

    def fan_outs(self, source: str) -> list[Stage]:
        return [s for s in self.stages.values() if s.expand and s.expand.source == source]


class Binding(Struct, frozen=True, kw_only=True):
    profile: str
    agent: str
    scripted: bool
    """Its agent runs a stage's body instead of reading it."""


class Snapshot(Struct, frozen=True, kw_only=True):
    """All that its steps are made from, besides the sources' lists. Written once."""

    template: Template
    params: dict[str, Any]
    bindings: dict[str, Binding]
    """By role."""
    folders: dict[str, str]
    """By stage, the absolute path of its workspace's folder or repository."""
    sites: dict[str, tuple[str, str, str | None, str | None]] = {}
    """Each project's `Site` at the start, on which later steps are based too. The plan's is ""."""
    board: str | None = None
