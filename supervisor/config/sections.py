"""What the configuration may hold. The reference and the JSON Schema are made from this."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from ...recovery.errors import BadInput
from .. import text
from ..formats.toml import Section
from ..model.alerts import AlertKind
from ..model.guests import Guest
from ..model.runs import Access

Positive = Annotated[int, Meta(gt=0)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
Theme = Literal["terminal", "dark", "light", "gruvbox", "nord", "solarized-light"]


class AgentConfig(Section, frozen=True, kw_only=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The program and its arguments."""
    resume: tuple[str, ...] = ()
    """The command that continues a conversation, if its transcript exists."""
    send: tuple[str, ...] = ()
    """The command that hands `{message_file}` to the running agent."""
    transcript: str | None = None
    """The file in which it records each message that it takes."""
    input_prompt: str | None = None
    """Without `send`: allows typing, while it is idle and the cursor's line shows just this."""
    domains: tuple[str, ...] = ()
    """In a sandbox: its model's service, which it alone may reach."""
    login: tuple[str, ...] = ()
    """In a sandbox: the variables and the hidden paths that it alone is given."""


class Grants(Section, frozen=True, kw_only=True):
    write: tuple[str, ...] = ()
    """More folders that a sandbox may write in, such as `~/.cache/pip`."""
    read: tuple[str, ...] = ()
    """Hidden paths that it may read, such as `~/.npmrc`."""
    domains: tuple[str, ...] = ()
    """What it may reach: `example.com`, `*.example.com` or `localhost:5432`."""
    env: tuple[str, ...] = ()
    """The names of more variables that it is given. `*` stands for anything."""


class Sandbox(Grants, frozen=True, kw_only=True):
    always: bool = False
    """Every run and every check is sandboxed."""


class Profile(Section, frozen=True, kw_only=True):
    agent: str | None = None
    """claude, codex, pi, opencode, gemini, shell, or one of `agents`."""
    model: str | None = None
    """As that agent names it."""
    access: Access = "write"
    """Only `write` and `lead` may change files."""
    preamble: str = ""
    """Goes before the first prompt."""
    args: tuple[str, ...] = ()
    """More arguments for the agent's program."""
    env: dict[str, str] = field(default_factory=dict)
    """Variables to lay over the caller's."""
    allow: tuple[str, ...] = ()
    """The commands that it may run unasked, each as its first words: `git commit`, `pytest`."""
    tools: tuple[str, ...] = ()
    """For a reader in Pi or OpenCode: more tools of your extensions or MCP servers."""
    sandbox: bool = False
    """Its runs are sandboxed, with their set-up and checks."""
    fallback: tuple[str, ...] = ()
    """The profiles that take a step over, in order, while this one's agent is at a usage limit."""
    host: str | None = None
    """Where its runs work: a host's name, a label, `local` or `any`."""


class HostConfig(Section, frozen=True, kw_only=True):
    ssh: str | None = None
    """A destination as ssh knows it. The default is the host's name."""
    ssh_args: tuple[str, ...] = ()
    """More options for ssh."""
    places: Positive = 8
    """How many runs may work there at once."""
    labels: tuple[str, ...] = ()
    """Other words by which `host` may choose it."""
    env: tuple[str, ...] = ()
    """The names of the only variables of the caller's that go there."""
    program: str | None = None
    """The path of Heeler there. The default is the installed one, or else `heeler` on its PATH."""
    copy: bool = False
    """It may be sent the files that a repository's `copy` names."""


class Price(Section, frozen=True, kw_only=True):
    input: Dollars
    """US dollars for a million tokens."""
    output: Dollars
    cache_read: Dollars | None = None
    """The default is the price of input."""
    cache_write: Dollars | None = None
    """The default is the price of input."""

    def of(self, *counts: int) -> float:
        """The cost of so many tokens of each of the four kinds."""
        prices = (self.input, self.output, self.cache_read, self.cache_write)
        each = (self.input if price is None else price for price in prices)
        return sum(count * price for count, price in zip(counts, each, strict=True)) / 1e6


class Limits(Section, frozen=True, kw_only=True):
    live_runs: Positive = 64
    """In all repositories together."""
    working_steps: Positive = 8
    """For a plan that does not set `parallel`."""
    prepared_worktrees: Annotated[int, Meta(ge=0)] = 4
    """Checkouts that are made ahead for waiting steps, in all repositories together."""
    workers_per_parent: Positive = 1
    depth: Positive = 3
    """Of plans within plans."""
    plan_steps: Positive = 10_000
    plan_file_bytes: Positive = 5 * 2**20
    prompt_bytes: Positive = 2**20
    message_bytes: Positive = 64 * 2**10
    """Also for a handoff or a note."""
    verify_seconds: Positive = 3600
    search_seconds: Positive = 900
    """For finding the steps that make a landing's check fail."""
    heartbeat_seconds: Positive = 900
    """For which a lifecycle's stage may be silent."""
    setup_seconds: Positive = 1800
    silent_host_seconds: Positive = 30
    """For which a host with work on it may be silent before an alert."""
    follow_rounds: Positive = 3
    """In which a pull request's feedback goes to the agents."""
    poll_seconds: Annotated[float, Meta(gt=0)] = 3
    """The shortest pause between two looks at a pull request."""
    usd_per_day: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """What all runs together may cost between one midnight and the next."""


class Notify(Section, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()
    """The command to run for each new alert, with `{title}`, `{message}`, `{kind}` and `{next}`."""
    urls: tuple[str, ...] = ()
    """Where Apprise sends each new alert."""
    quiet: tuple[AlertKind, ...] = ()
    """The kinds of alert that are not sent."""

    @property
    def has_receivers(self) -> bool:
        return bool(self.command or self.urls)


class CockpitConfig(Section, frozen=True, kw_only=True):
    theme: Theme = "terminal"
    """`terminal` keeps the terminal's own colours."""
    bell: bool = True
    """A new alert rings the terminal."""
    notify: tuple[str, ...] = ()
    """As `notify.command`, but only for the alerts that come while a cockpit shows them."""
    quiet: tuple[AlertKind, ...] = ()
    """The kinds of alert that neither ring nor notify."""
    clipboard: tuple[str, ...] = ()
    """The command that is given copied text on its standard input, instead of OSC 52."""
    everywhere: bool = False
    """Open on every repository, and not only the one that you are in."""


BUILT_IN_PROFILES = {
    "worker": Profile(access="write"),
    "scout": Profile(access="read"),
    "researcher": Profile(access="research"),
    "lead": Profile(access="lead"),
}


class Config(Section, frozen=True, kw_only=True):
    default_agent: str | None = None
    """The default is the first of claude, codex, pi, opencode and gemini on PATH."""
    stop_subagents_on_abort: bool = False
    """Aborting a parent's turn stops its subagents, besides cancelling its wait."""
    agents: dict[str, AgentConfig] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=BUILT_IN_PROFILES.copy)
    hosts: dict[str, HostConfig] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    """By the name of a model, or else of an agent. They count where an agent reports no cost."""
    limits: Limits = Limits()
    sandbox: Sandbox = Sandbox()
    notify: Notify = Notify()
    cockpit: CockpitConfig = CockpitConfig()
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """An action's id, with the keys that replace its own."""

    def price(self, agent: str, model: str | None) -> Price | None:
        return self.prices.get(model or agent) or self.prices.get(agent)

    def with_guests(self, guests: Iterable[tuple[str, str, Guest]]) -> "Config":
        """With the profiles and agents that runs of other machines have brought, by these names."""
        profiles, agents = dict(self.profiles), dict(self.agents)
        for profile, agent, guest in guests:
            profiles[profile] = msgspec.convert(guest.profile, Profile)
            agents |= {agent: msgspec.convert(guest.agent, AgentConfig)} if guest.agent else {}
        return msgspec.structs.replace(self, profiles=profiles, agents=agents)

    def profile(self, name: str) -> Profile:
        if name not in self.profiles:
            raise BadInput(
                "unknown_profile",
                f"There is no profile `{name}`.{text.nearest(name, self.profiles)}",
                f"The profiles are {', '.join(self.profiles)}.",
            )
        return self.profiles[name]
