"""What Heeler needs to know about a program in order to drive it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from ...recovery.contacts import Contact
from ...recovery.errors import BadInput
from ...recovery.home import Home
from ..config import Grants, Profile
from ..model.permissions import Permission
from ..model.runs import Original, Run, RunState, Usage
from ..model.signals import Signal
from ..sandbox.keeper_input import Login
from ..startup import python_module
from ..system.git import repository
from .conversations import Conversation
from .events import Event, Listener

SKILLS = Path(__file__).with_name("skills")
"""A folder for each skill that teaches a parent how to use its tools."""

TOOL_SERVER = "heeler"
TOOL_VARIABLES = ("HEELER_RUN", "HEELER_HOME", "HEELER_STATE_DIR", "HEELER_CONFIG_FILE")
"""What the tool server needs of an agent's environment in order to find its supervisor."""
LONGEST_TOOL_CALL = 330
"""Seconds. A tool may wait for five minutes."""

FINISH_WITH_TOOLS = (
    "When the step is complete, call the `step_done` tool with a summary of what later steps "
    "should know. If you cannot complete it, call `step_fail` and say why."
)


def tool_command(*, integrated: bool = False) -> list[str]:
    return [*python_module("tui"), "mcp", *(["--integrated"] if integrated else [])]


def installed_skills(skills: Path, *, remove: bool) -> dict[Path, str | None]:
    """The part of an integration that puts the skills in the user's folder for those."""
    files = sorted(SKILLS.glob("*/SKILL.md"))
    return {
        skills / each.relative_to(SKILLS): None if remove else each.read_text() for each in files
    }


def installed_commands(
    commands: Path, *, remove: bool, suffix: str = ".md"
) -> dict[Path, str | None]:
    """The same for slash commands, whose plain names the user may have taken."""
    packaged = SKILLS.with_name("commands").glob("*.md")
    wanted = {commands / each.with_suffix(suffix).name: each for each in packaged}
    return {
        file: None if remove else ours.read_text()
        for file, ours in wanted.items()
        if not file.exists() or b"Written by `heeler integrate`" in file.read_bytes()
    }


def conversation_folder(home: Home, run: Run) -> Path:
    """Where an agent may keep its conversation. A revived run has its predecessor's."""
    return home.run_folder(run.origin) / "conversation"


def send_orders(home: Home, run: Run) -> Path:
    """For the sandbox of a command that hands the agent a message."""
    return home.run_folder(run.id) / "send-sandbox.json"


@dataclass(frozen=True)
class Launch:
    home: Home
    run: Run
    """Its `conversation` is a fresh UUID, or the one to continue if `resumes`."""
    profile: Profile
    environment: Mapping[str, str]
    git_folder: Path | None
    """A worktree's own folder inside the repository's `.git`."""
    git_excludes: Path | None = None
    """The user's own file of patterns for git to ignore, if the agent `adds_git_excludes`."""
    commit_folders: Sequence[str] = ()
    """What a commit in its worktree writes to, if the agent `opens_git_folders`."""
    in_dollars: bool = False
    """It is under a budget in dollars."""
    wary: bool = False
    """It has no sandbox, but one has written in its folder. So it must obey no settings there."""

    @property
    def folder(self) -> Path:
        """The run's own private folder."""
        return self.home.run_folder(self.run.id)

    @property
    def prompt_file(self) -> Path:
        """Empty when the run has no task."""
        return self.folder / "prompt"

    @property
    def shared_git_folder(self) -> Path | None:
        """The repository's `.git`, in which a worktree's commits are stored."""
        own = self.git_folder
        return own and repository.shared_folder(own)

    @property
    def resumes(self) -> bool:
        return bool(self.run.transcript and Path(self.run.transcript).is_file())

    @property
    def forks(self) -> Original | None:
        """The conversation to begin as a copy of, unless that copy exists by now."""
        return None if self.resumes else self.run.original

    @property
    def earlier_transcript(self) -> str | None:
        """Of the conversation that it continues or copies."""
        return self.run.transcript if self.resumes else self.forks and self.forks.transcript

    @property
    def has_tools(self) -> bool:
        run = self.run
        return run.access == "lead" or bool(
            run.step or run.reviews or (run.guest and run.guest.duty)
        )


@dataclass(frozen=True)
class Invocation:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    stdin: Path | None = None
    """A file to read instead of the terminal."""
    keeps_supervisor: bool = False
    """No hook of its own can bring a dead supervisor back, so its launcher looks each second."""


class Needs(Grants, frozen=True, kw_only=True):
    """What an agent alone is given in Heeler's sandbox."""

    variables: dict[str, str] = msgspec.field(default_factory=dict)
    logins: tuple[Login, ...] = ()


class _Stamped(msgspec.Struct):
    timestamp: datetime


class Agent(ABC):
    name: str
    program: str
    """What must be on the caller's PATH."""
    oldest_version: tuple[int, ...] | None = None
    newest_tested: tuple[int, ...] | None = None
    announces_itself = False
    """It signals once it is past its start-up dialogs. Any other counts as started at once."""
    seconds_to_start = 15
    """One that has not announced itself by then is taken to be stuck."""
    reads_prose = True
    """It holds a conversation, so preambles and briefings may be added to its task."""
    silence = ""
    """A sentence on what most often keeps it from signalling, for when `why_silent` cannot tell."""
    has_channel = False
    """`send` works."""
    channel_needs_run = False
    """One that the user started has no channel, even once it is integrated."""
    interrupts = False
    """`interrupt` works. Any other is stopped when a budget of its is spent."""
    counts_late = False
    """Its events can lag behind what it has spent, so `count` is asked too."""
    reports_cost = True
    """Otherwise a budget in dollars needs a configured price."""
    sends_by_command = False
    """That starts a process in the workspace, which must be sandboxed if the agent is."""
    forks = False
    """It can begin a conversation as a copy of another, which `Launch.forks` then names."""
    adds_git_excludes = False
    """It gives its git another `core.excludesFile`, and must keep what the user's says."""
    opens_git_folders = False
    """Its sandbox must be told each part of the git folder in which it may write."""
    longest_message: int | None = None
    """In characters. A longer result is cut short, and its artifact has the rest."""
    input_prompt: str | None = None
    """Without a channel, a message may be typed while the cursor's line shows just this."""
    limit_prompt = ""
    """A pattern for what it shows at a usage limit, if Esc must dismiss that before a message."""
    seems_open = ""
    """A sentence on when a conversation counts as open, although the user has closed it."""
    how_to_finish = (
        'When the step is complete, run `heeler step done --summary "what later steps should '
        'know"`. If you cannot complete it, run `heeler step fail --note "why"`.'
    )

    @property
    def takes_tools(self) -> bool:
        return self.how_to_finish == FINISH_WITH_TOOLS

    @abstractmethod
    def invocation(self, launch: Launch) -> Invocation: ...

    def sandbox_needs(self, launch: Launch) -> Needs:
        """Its login and its model's domains, which no check is given.

        It may always read `launch.folder`, and write in its `conversation_folder`. Asked in a
        thread, after `invocation`. `private_home.py` makes the usual answer.
        """
        return Needs()

    def trust_on_host(
        self, environment: Mapping[str, str], repo: str, names: Container[str]
    ) -> dict[str, str]:
        """Variables that spare it the question whether to trust a host's copy of a repository.

        None unless the operator has trusted it here, or the `names` at its root hold nothing that
        the agent would obey.
        """
        return {}

    def from_sandbox(self, event: Event) -> Event | None:
        """A sandboxed run's event, once its pid, paths and conversation are known to be the run's.

        Any command in the sandbox can have written it, so see `vetting.py`. None drops it.
        """
        return None

    def contact(self, home: Home, run: Run) -> Contact | None:
        """A live run's contact, for an agent that writes none itself."""
        return None

    async def send(self, contact: Contact, text: str) -> None:
        """Hand a message to the conversation's own channel, which must then not lose it.

        It may wait for as long as that takes. `HeelerError` or `OSError` means that the message
        did not go in, so that it is safe to send again.
        """
        raise NotImplementedError

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        """End its turn and the command in hand. `press` sends its pane a key, by tmux's name.

        It is asked again if the turn goes on, and so must do no harm to one that has ended.
        """
        raise NotImplementedError

    async def answer(
        self, home: Home, contact: Contact, request: Permission, denial: str | None
    ) -> bool:
        """Allow this very request, or deny it with these words. False if it is no longer open."""
        return False

    def receipt(self, line: bytes, sent: datetime) -> datetime | None:
        """When the model was given the message in this transcript line, if the line shows that."""
        return msgspec.json.decode(line, type=_Stamped).timestamp

    def hear(self, event: Event) -> Signal | None:
        """What a hook's event means, if anything. It may raise `NotYet`.

        A run's events are read in a thread. Any other must take no time.
        """
        return None

    def is_followed(self, home: Home, run: Run) -> bool:
        """Whether the supervisor must `follow` this live run, because it has no hooks."""
        return False

    async def follow(self, listener: Listener) -> None:
        """Tell what it has done since its bookmark, and then what it does. It may end early."""
        raise NotImplementedError

    def observe(self, contact: Contact, state: RunState) -> Signal | None:
        """What has happened without a signal, if anything. Asked each second, in a thread."""
        return None

    def count(self, folder: Path, transcript: Path, *, final: bool) -> Usage | None:
        """What the run with this folder has spent. Asked in a thread."""
        return None

    def why_silent(self, launch: Launch) -> str | None:
        """What keeps it from signalling, as words to follow "because". Asked in a thread."""
        own = type(self)
        if launch.run.sandbox and own.hear != Agent.hear and own.from_sandbox == Agent.from_sandbox:
            return "its adapter has no `from_sandbox`, and so takes no event from a sandbox"
        return None

    def rescue(self, transcript: Path, since: datetime) -> str | None:
        """The final text of a turn that began after `since` and ended, but was never signalled."""
        return None

    def last_words(self, transcript: str) -> str:
        """What its model said last, also in the middle of a turn, for whoever takes over."""
        return ""

    def conversation_in(self, meta: Mapping[str, Any]) -> str | None:
        """The conversation that a tool call's `_meta` names, where one process holds several."""
        return None

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        """At least those that it has stored for these folders and below. Asked in a thread."""
        return ()

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        """The ids of those that are open. The `known` processes have none of these."""
        return set()

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        """What each of the user's files must hold for this agent to be a parent; None is no file.

        It only reads. With `remove`, what they must hold for that to be undone.
        """
        raise BadInput("no_integration", f"Heeler cannot set up `{self.name}` as a parent.")
