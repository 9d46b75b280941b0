"""Reads one step of a plan file into a `StepSpec`, and writes one back."""

import copy
import re
from typing import Any, get_args

from msgspec.structs import asdict, replace

from ..agents import catalog
from ..config import Config
from ..formats.fields import Fields
from ..formats.keys import (
    Amount,
    Count,
    Key,
    Keys,
    OneOf,
    Schema,
    Seconds,
    Text,
    Texts,
    Truth,
    Word,
)
from ..formats.yaml import Node
from ..model.hosts import ANY, LOCAL
from ..model.plans import Defaults
from ..model.runs import WorkspaceKind
from ..model.spending import MOST_TOKENS, MOST_USD, Budget
from ..model.steps import FIRST, HUMAN, ROUNDS, OnConflict, StepKind, StepSpec
from ..runs import hosts
from . import hosting, scopes

KINDS: tuple[StepKind, ...] = get_args(StepKind)
_AGENT_KEYS = ("profile", "agent", "model")
_WORK_KEYS = (
    "verify",
    "retries",
    "workspace",
    "project",
    "touches",
    "guard",
    "on_conflict",
    "review",
    "rounds",
    "sandbox",
)
_RUN_KEYS = ("host", "archetype", "checkin", "timeout", "candidates", "pick", "budget")
NOT_FOR: dict[StepKind, tuple[str, ...]] = {
    "prompt": (),
    "goal": (),
    "run": ("agent", "model", "checkin"),
    "text": (*_RUN_KEYS, *_AGENT_KEYS),
    "gate": (*_WORK_KEYS, *_RUN_KEYS, *_AGENT_KEYS),
}
_ONLY_WITH = {"rounds": "review", "pick": "candidates"}

LONGEST_NAME = 100
MOST_CANDIDATES = 32
NAME_RULE = f"A name is one line of at most {LONGEST_NAME} characters, without `/`."


class Name(Word):
    def read(self, fields: Fields) -> str | None:
        name = super().read(fields)
        if name and not is_name(name):
            fields.problem(self.name, NAME_RULE)
        return name

    def shape(self) -> Schema:
        return super().shape() | {"pattern": "^[^/]+$", "maxLength": LONGEST_NAME}


class Place(Word):
    """A workspace. `with_path` are the kinds that may have `:PATH` after them."""

    def __init__(self, with_path: str, description: str) -> None:
        forms = [{"enum": ["worktree", "scratch"]}, {"pattern": f"^{with_path}:."}]
        super().__init__(description, also={"type": "string", "anyOf": forms})


class Candidates(Key[list[Node | None]]):
    """For each candidate, the node that names its profile, if one does."""

    def read(self, fields: Fields) -> list[Node | None]:
        node = fields.nodes.get(self.name)
        wanted = "`candidates` must be a number, or a list of profiles such as `[worker, lead]`."
        found: list[Node | None] = []
        if node and isinstance(node.value, list):
            found += [Node(*each) for each in fields.texts(self.name)]
            if not node.value:
                fields.problem(self.name, wanted)
        elif node and isinstance(node.value, str) and node.value[:1].isalpha():
            fields.problem(self.name, wanted)
        else:
            found = [None] * min(fields.count(self.name) or 0, MOST_CANDIDATES + 1)
        if len(found) > MOST_CANDIDATES:
            fields.problem(self.name, f"A step can have at most {MOST_CANDIDATES} candidates.")
        return found[:MOST_CANDIDATES]

    def shape(self) -> Schema:
        most = MOST_CANDIDATES
        profiles = {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": most}
        return {"anyOf": [{"type": "integer", "minimum": 1, "maximum": most}, profiles]}


class _BudgetKeys(Keys):
    usd = Amount(MOST_USD, "US dollars.")
    tokens = Amount(MOST_TOKENS, "Tokens, without those read from a cache.", whole=True)


class BudgetKey(Key[Budget | None]):
    def read(self, fields: Fields) -> Budget | None:
        if not (node := fields.nodes.get(self.name)):
            return None
        if not (isinstance(node.value, dict) and node.value):
            example = "`{usd: 5}` or `{tokens: 200000}`"
            fields.problem(self.name, f"`budget` must be a mapping such as {example}.")
            return None
        inner = fields.mapping(self.name)
        inner.allow_only(_BudgetKeys.declared())
        inner.require(*inner.nodes)
        usd, tokens = _BudgetKeys.usd.read(inner), _BudgetKeys.tokens.read(inner)
        return Budget(usd=usd, tokens=int(tokens) if tokens else None)

    def shape(self) -> Schema:
        return _BudgetKeys.schema() | {"minProperties": 1}


def written_budget(budget: Budget | None) -> dict[str, float] | None:
    return budget and {key: value for key, value in asdict(budget).items() if value}


class StepKeys(Keys):
    name = Name(NAME_RULE, required=True)
    title = Word("A line to show with the name.")
    needs = Texts("The steps that must finish first.")
    prompt = Text("A task for an agent, which must say when it is done.")
    run = Text("A script for `sh`. The step is done when it exits 0.")
    goal = Text("A task for an agent that coordinates a plan of its own.")
    gate = OneOf(["human"], "The step is done when you approve it.")
    text = Text("A task that starts nobody. Any person or agent may claim it.")
    verify = Texts("Commands that Heeler runs once the step is done.")
    retries = Count(0, "How often a failed `verify` goes back to the same agent.")
    review = Word("The profile that reviews its work once `verify` has passed.")
    rounds = Count(1, "How many verdicts that reviewer may give. The default is 3.")
    candidates = Candidates("How many do it side by side, or a profile for each. One is kept.")
    pick = Word("Who keeps one: `human`, the default, `first`, or a profile that judges.")
    workspace = Place("dir", "`worktree`, the default, `scratch` or `dir:PATH`.")
    project = Word("The path of another repository to work in.")
    touches = Texts("The files that it may change, as gitignore patterns.")
    guard = Texts("Commands that must pass before the step starts.")
    on_conflict = OneOf(get_args(OnConflict), "If its blockers' commits conflict.")
    archetype = Word("Picks the profile of that name, if there is one.")
    checkin = Truth("The agent waits for a go-ahead before it works.")
    timeout = Seconds("A time such as 90s, 20m or 1h30m, after which the step fails.")
    budget = BudgetKey("What all its runs may spend together, as `usd`, `tokens` or both.")
    sandbox = Truth("Its agent, its scripts and its checks run in a sandbox.")
    host = Word("Where it works: a host's name, a label, `local` or `any`.")
    profile = Word("A profile from the configuration. The default is `worker`.")
    agent = Word("claude, codex, pi, opencode, gemini, or an agent from the configuration.")
    model = Word("A model, as the agent names it.")

    @classmethod
    def schema(cls) -> Schema:
        def of_kind(kind: StepKind) -> Schema:
            barred = {key: key == "agent" and {"const": "shell"} for key in NOT_FOR[kind]}
            return {"required": [kind], "properties": barred}

        only_with = {key: [wanted] for key, wanted in _ONLY_WITH.items()}
        return super().schema() | {"oneOf": list(map(of_kind, KINDS)), "dependencies": only_with}


KEYS = tuple(StepKeys.declared())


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
        for key, wanted in _ONLY_WITH.items():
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


def is_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and not re.search(r"[/\x00-\x1f\x7f-\x9f]", name)


def _touches(fields: Fields) -> tuple[str, ...]:
    patterns = StepKeys.touches.read(fields)
    if len(patterns) > (most := scopes.MOST_PATTERNS):
        fields.problem("touches", f"`touches` is over the limit of {most} patterns. Name folders.")
    for pattern in patterns[:most]:
        if why := scopes.problem(pattern):
            fields.problem("touches", f"`{pattern[:100]}` cannot be a scope: {why}.")
    return patterns


def written(spec: StepSpec) -> dict[str, Any]:
    """As a plan file has it, without what is the default."""
    keys = {
        key: getattr(spec, key, None) for key in KEYS if key not in (*KINDS, *NOT_FOR[spec.kind])
    }
    keys |= {"workspace": spec.place} if "workspace" in keys else {}
    keys |= {"budget": written_budget(spec.budget)} if "budget" in keys else {}
    usual = {
        "workspace": "worktree",
        "on_conflict": "block",
        "rounds": ROUNDS if spec.review else spec.rounds,
        "pick": HUMAN,
        "profile": not spec.archetype and "worker",
    }
    given = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in keys.items()
        if value and value != usual.get(key)
    }
    given |= {"sandbox": False} if keys.get("sandbox") is False else {}
    return {"name": spec.name, spec.kind: "human" if spec.kind == "gate" else spec.text} | given
