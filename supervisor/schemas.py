"""The JSON Schemas for editors, each from the declarations that its format's reader uses."""

from collections.abc import Mapping

from .config import Config, Grants
from .formats import toml
from .formats.keys import Schema, mapping
from .plans.planfile import PlanKeys
from .workflows.templatefile import TemplateKeys
from .workspaces.repo_config import Land, Worktree


def plan() -> Schema:
    return _titled("Heeler plan", PlanKeys.schema())


def template() -> Schema:
    """It refuses the unknown keys of which the reader only warns."""
    return _titled("Heeler workflow template", TemplateKeys.schema())


def configuration(actions: Mapping[str, str]) -> Schema:
    """`actions` are the ids that `[keys]` may name, with their descriptions."""
    sections = toml.schemas(Config)
    whole = sections.pop("Config") | {"$defs": sections}
    keys = {"type": ["string", "array"], "items": {"type": "string"}}
    described = {name: keys | {"description": meaning} for name, meaning in actions.items()}
    whole["properties"]["keys"] |= mapping(described)
    return _titled("Heeler configuration", whole)


def repository() -> Schema:
    worktree, land = toml.schemas(Worktree)["Worktree"], toml.schemas(Land)["Land"]
    worktree["description"] = "What a new worktree needs."
    land["description"] = "What work must pass before it lands."
    sandbox = toml.schemas(Grants)["Grants"] | {"description": "What a sandbox needs here."}
    tables = {"worktree": worktree, "land": land, "sandbox": sandbox}
    for each in (each for table in tables.values() for each in table["properties"].values()):
        each["type"] = ["string", "array"]
    return _titled("Heeler repository settings", mapping(tables))


def _titled(title: str, schema: Schema) -> Schema:
    # Editors know this draft best.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "title": title}
