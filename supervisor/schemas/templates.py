"""The schema of a workflow template. It refuses the unknown keys that the parser warns of."""

from ..workflows import stagefile, templatefile, values
from .shapes import NAME, TEXT, TEXTS, TRUTH, Schema, by_name, count, list_of, mapping, without

_OR_EMPTY: Schema = {"type": ["object", "null"]}
_TYPE: Schema = {"examples": list(dict.fromkeys(values.TYPES.values()))}
_FOR_READERS = {"description": (TEXT, "For readers.")}
_RETRY = {"retry": (count(0), "How often a failed `verify` goes back to the same agent.")}
_WORKSPACE: Schema = {
    "type": "string",
    "anyOf": [{"enum": ["scratch", "worktree"]}, {"pattern": "^(dir|worktree):."}],
}

_PARAM = _FOR_READERS | {
    "type": (_TYPE, "The default is `string`."),
    "required": (TRUTH, "It must be given a value."),
    "default": ({}, "Its value if it is given none."),
}
_ROLE = _FOR_READERS | {
    "lane": ({"enum": list(templatefile.LANES)}, "Picks the agent, if the profile names none."),
}
_EXPAND = {
    "over": ({"type": "string", "pattern": r"^[^.]+\.."}, "The list, as STAGE.KEY."),
    "as": (TEXT, "The item's name, for `${NAME.FIELD}`."),
}
_SHAPE = {
    "key": (TEXT, "The name of the list in the handoff's metadata."),
    "item": (by_name(_TYPE), "The fields of an item, with their types."),
    "max": (count(0), "The most items that the list may have."),
}
_VERIFY = _RETRY | {"command": (TEXTS, "Commands that Heeler runs once the step is done.")}


def schema() -> Schema:
    meanings = _FOR_READERS | {
        "$schema": (TEXT, "For your editor."),
        "name": (TEXT, "The plan gets this name, made unique."),
        "version": (TEXT, "The template's own version."),
        "params": (
            by_name(mapping(templatefile.PARAM_KEYS, _PARAM) | _OR_EMPTY),
            "Values given at the start, for `${params.NAME}`.",
        ),
        "roles": (
            by_name(mapping(templatefile.ROLE_KEYS, _ROLE) | _OR_EMPTY),
            "Each is bound to a profile at the start.",
        ),
        "stages": (list_of(_stage()) | {"minItems": 1}, "The stages, in any order."),
    }
    return mapping(templatefile.KEYS, meanings, "name", "version", "stages")


def _stage() -> Schema:
    verify = {"anyOf": [TEXTS, mapping(stagefile.VERIFY_KEYS, _VERIFY, "command")]}
    meanings = _RETRY | {
        "id": (NAME, "The name of its step."),
        "role": (TEXT, "Who does it: one of `roles`."),
        "gate": ({"enum": ["human"]}, "It waits for your approval."),
        "title": (TEXT, "The first line of the prompt."),
        "body": (TEXT, "The rest of the prompt."),
        "needs": (TEXTS, "The stages that must finish first."),
        "workspace": (_WORKSPACE, "`scratch`, the default, `dir:PATH` or `worktree:REPO`."),
        "expand": (mapping(stagefile.EXPAND_KEYS, _EXPAND, *_EXPAND), "One step for each item."),
        "expand_out": (mapping(stagefile.SHAPE_KEYS, _SHAPE, "key"), "The list it hands over."),
        "verify": (verify, "Commands that Heeler runs once the step is done."),
    }
    gate = {"required": ["gate"]} | without(stagefile.NOT_FOR_GATE)
    worked = {"required": ["role"]} | without(["gate"])
    return mapping(stagefile.KEYS, meanings, "id") | {"oneOf": [worked, gate]}
