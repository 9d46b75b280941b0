"""Reads one step of a plan file into a `StepSpec`."""

import copy

from msgspec.structs import replace

from ..agents import catalog
from ..config import Config
from ..formats.fields import Fields
from ..model.hosts import ANY, LOCAL
from ..model.plans import Defaults
from ..model.steps import FIRST, HUMAN, ROUNDS, StepKind, StepSpec
from ..model.workspaces import WorkspaceKind
from ..runs import hosts
from . import hosting, scopes
from .stepfile import KEYS, KINDS, LONGEST_NAME, NAME_RULE, NOT_FOR, ONLY_WITH, StepKeys


class StepReader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._agents = catalog.agents(config)

    def step(self, fields: Fields, defaults: Defaults) -> StepSpec:
        """Without its `needs`, which only the whole plan can check."""
        fields.allow_only(KEYS)
        if not (name := StepKeys.name.read(fields)):
            fields.problem("name", "This step needs a `name`.")
        kind = self._kind(fields)
        for key in NOT_FOR[kind]:
            if key in fields.nodes and (key, fields.nodes[key].value) != ("agent", "shell"):
                fields.problem(key, f"`{key}` means nothing for a `{kind}` step.")
        for key, wanted in ONLY_WITH.items():
            if key in fields.nodes and wanted not in fields.nodes and key not in NOT_FOR[kind]:
                fields.problem(key, f"`{key}` means nothing without `{wanted}`.")
        chosen = self._chosen(fields, defaults)
        workspace, folder = self._workspace(fields)
        talks = kind in ("prompt", "goal")
        resolves = StepKeys.on_conflict.read(fields) == "resolve"
        spec = StepSpec(
            name=name or "",
            kind=kind,
            text=self._text(fields, kind),
            title=StepKeys.title.read(fields),
            verify=StepKeys.verify.read(fields),
            guard=StepKeys.guard.read(fields),
            retries=StepKeys.retries.read(fields) or 0,
            workspace=workspace,
            dir=folder,
            profile=chosen.profile or "worker" if talks or kind == "run" else None,
            agent=chosen.agent if talks else "shell" if kind == "run" else None,
            model=chosen.model if talks else None,
            archetype=StepKeys.archetype.read(fields),
            project=StepKeys.project.read(fields),
            touches=_touches(fields),
            checkin=StepKeys.checkin.read(fields),
            timeout=StepKeys.timeout.read(fields),
            budget=StepKeys.budget.read(fields),
            on_conflict="resolve" if resolves else "block",
            review=StepKeys.review.among(fields, self._config.profiles),
            rounds=StepKeys.rounds.read(fields) or ROUNDS,
            sandbox=StepKeys.sandbox.read(fields) if _is_given(fields, "sandbox") else None,
        )
        return self._placed(fields, spec, defaults)

    def _placed(self, fields: Fields, spec: StepSpec, plan: Defaults) -> StepSpec:
        """A plan's `host` is for the steps that can move, and gives way to their own profile's."""
        own, why = self.host(fields), hosting.why_local(self._config, spec)
        if own and why and own not in (LOCAL, ANY):
            fields.problem("host", f"This step cannot work on another host. {why}")
        named = "profile" in fields.nodes or spec.profile == spec.archetype
        profile = self._config.profiles.get(spec.profile or "")
        inherits = spec.started_by_gater and not (why or (named and profile and profile.host))
        return replace(spec, host=own or (plan.host if inherits else None))

    def host(self, fields: Fields) -> str | None:
        return StepKeys.host.among(fields, hosts.words(self._config))

    def with_candidates(self, fields: Fields, step: StepSpec, defaults: Defaults) -> list[StepSpec]:
        """The steps that it stands for: itself, or its candidates and the gate that joins them."""
        if not (profiles := StepKeys.candidates.read(fields)) or step.kind in ("gate", "text"):
            return [step]
        if step.dir:
            fields.problem("workspace", "Candidates need a workspace each, so not a `dir:`.")
        found = []
        for number, profile in enumerate(profiles, 1):
            one = step
            if profile:
                own = copy.copy(fields)
                own.nodes = fields.nodes | {"profile": profile}
                chosen = self._chosen(own, defaults)
                one = self._placed(own, replace(step, profile=chosen.profile), defaults)
                if step.kind != "run":
                    one = replace(one, agent=chosen.agent, model=chosen.model)
            name = f"{step.name}-{number}"
            found.append(replace(one, name=name, candidate_of=step.name, budget=None))
        if len(found[-1].name) > LONGEST_NAME >= len(step.name):
            fields.problem("name", f"With its candidates' numbers, this is too long. {NAME_RULE}")
        names = tuple(each.name for each in found)
        pick = StepKeys.pick.among(fields, [HUMAN, FIRST, *self._config.profiles]) or HUMAN
        join = StepSpec(name=step.name, kind="gate", title=step.title, project=step.project)
        return [*found, replace(join, needs=names, candidates=names, pick=pick, budget=step.budget)]

    def choices(self, fields: Fields) -> Defaults:
        return Defaults(
            profile=StepKeys.profile.among(fields, self._config.profiles),
            agent=StepKeys.agent.among(fields, self._agents),
            model=StepKeys.model.read(fields),
        )

    def _chosen(self, fields: Fields, plan: Defaults) -> Defaults:
        """The plan's choices give way to a profile of the step's own that makes them."""
        own, archetype = self.choices(fields), StepKeys.archetype.read(fields)
        name = own.profile or (archetype if archetype in self._config.profiles else None)
        profile = self._config.profiles[name] if name else None
        if profile and profile.agent:
            return Defaults(profile=name, agent=own.agent, model=own.model)
        another_agent = own.agent and plan.agent and own.agent != plan.agent
        model = own.model or (None if another_agent or (profile and profile.model) else plan.model)
        return Defaults(profile=name or plan.profile, agent=own.agent or plan.agent, model=model)

    def _kind(self, fields: Fields) -> StepKind:
        kinds: list[StepKind] = [kind for kind in KINDS if kind in fields.nodes]
        if len(kinds) > 1:
            fields.problem(kinds[1], f"A step is one thing, but this has {' and '.join(kinds)}.")
        elif not kinds:
            fields.problem(
                "name", "This step needs one of `prompt`, `run`, `goal`, `gate` and `text`."
            )
        return kinds[0] if kinds else "prompt"

    def _text(self, fields: Fields, kind: StepKind) -> str:
        if kind not in fields.nodes:
            return ""
        if isinstance(value := fields.nodes[kind].value, str | None) and not (value or "").strip():
            if kind != "text":  # Whoever claims it may write it.
                fields.problem(kind, f"`{kind}` is empty.")
        elif kind == "gate":
            StepKeys.gate.read(fields)
        elif isinstance(value, str) and len(value.encode()) > self._config.limits.prompt_bytes:
            limit = f"{self._config.limits.prompt_bytes:,} bytes (limits.prompt_bytes)"
            fields.problem(kind, f"`{kind}` is over the limit of {limit}.")
        else:
            return fields.text(kind) or ""
        return ""

    def _workspace(self, fields: Fields) -> tuple[WorkspaceKind, str | None]:
        kind, colon, folder = (StepKeys.workspace.read(fields) or "").partition(":")
        if colon and kind.lower() == "dir":
            if not folder.strip():
                fields.problem("workspace", "`dir:` needs a path, as in `dir:.`.")
            return "dir", folder.strip()
        word = StepKeys.workspace.among(fields, ["worktree", "scratch", "dir:PATH"])
        return "scratch" if word == "scratch" else "worktree", None


def _is_given(fields: Fields, key: str) -> bool:
    return key in fields.nodes and fields.nodes[key].value not in (None, "")


def _touches(fields: Fields) -> tuple[str, ...]:
    patterns = StepKeys.touches.read(fields)
    if len(patterns) > (most := scopes.MOST_PATTERNS):
        fields.problem("touches", f"`touches` is over the limit of {most} patterns. Name folders.")
    for pattern in patterns[:most]:
        if why := scopes.problem(pattern):
            fields.problem("touches", f"`{pattern[:100]}` cannot be a scope: {why}.")
    return patterns
