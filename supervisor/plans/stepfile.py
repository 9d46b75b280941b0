"""The keys that a step has in a plan file, and how a `StepSpec` is written with them."""

import re
from typing import Any, get_args

from msgspec.structs import asdict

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
from ..model.spending import MOST_TOKENS, MOST_USD, Budget
from ..model.steps import HUMAN, ROUNDS, OnConflict, StepKind, StepSpec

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
ONLY_WITH = {"rounds": "review", "pick": "candidates"}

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

        only_with = {key: [wanted] for key, wanted in ONLY_WITH.items()}
        return super().schema() | {"oneOf": list(map(of_kind, KINDS)), "dependencies": only_with}


KEYS = tuple(StepKeys.declared())


def is_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and not re.search(r"[/\x00-\x1f\x7f-\x9f]", name)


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
