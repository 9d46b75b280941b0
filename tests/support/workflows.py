"""Templates for tests, whose one role is `doer`."""

import json
import shlex

from support.heeler import by_name

HERE, ISOLATED = "dir:${params.repo}", "worktree:${params.repo}"


def template(*stages, **top):
    fields = {"name": "work", "version": 1, "params": {"repo": {"default": "."}}}
    stages = [each if "gate" in each else {"role": "doer", **each} for each in stages]
    return json.dumps(fields | {"roles": {"doer": {}}, "stages": stages} | top, indent=1)


def listing(*names):
    return json.dumps({"items": [{"name": name} for name in names]})


def source(name="scan", *items, **keys):
    """As a script, it lists these items."""
    body = f"heeler step done --metadata {shlex.quote(listing(*items))}".replace("${", "$${")
    shape = {"key": "items", "item": {"name": "string"}, "max": 5}
    return {"id": name, "body": body, "expand_out": shape} | keys


def fan_out(name="fix", over="scan", **keys):
    return {"id": name, "expand": {"over": f"{over}.items", "as": "it"}, "workspace": HERE} | keys


def stage(name, *needs, **keys):
    return {"id": name, "needs": needs} | keys


def gate(name, *needs, **keys):
    return stage(name, *needs, gate="human", **keys)


def start(heeler, source, *arguments, profile="script", params=None, **options):
    config = heeler.home.config_file
    if not (config.exists() and "[profiles.script]" in config.read_text()):
        heeler.configure('[profiles.script]\nagent = "shell"')
    file = heeler.folder / "work.workflow.yaml"
    file.write_text(source)
    given = ["--params", json.dumps(params or {}), "--bindings", json.dumps({"doer": profile})]
    return heeler("workflow", "start", "--template", file, *given, *arguments, **options)


def run(heeler, *stages, **options):
    return by_name(start(heeler, template(*stages), "--wait", **options))


def needs(heeler):
    steps = heeler("workflow", "status", "work")["steps"]
    return {step["name"]: " ".join(sorted(step["needs"])) for step in steps}


def stages(heeler):
    found = heeler("workflow", "status", "work")["stages"]
    return {name: each["status"] for name, each in found.items()}
