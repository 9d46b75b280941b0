"""What Heeler needs to know about a program in order to drive it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from ..config import Profile
from ..runs.records import Run


@dataclass(frozen=True)
class Launch:
    run: Run
    profile: Profile
    folder: Path
    """The run's own private folder."""
    prompt_file: Path
    """Empty when the run has no task."""

    @property
    def conversation_folder(self) -> Path:
        return conversation_folder(self.folder)


@dataclass(frozen=True)
class Invocation:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def conversation_folder(run_folder: Path) -> Path:
    return run_folder / "conversation"


class Agent(ABC):
    name: str
    program: str
    """What must be on the caller's PATH."""
    oldest_version: tuple[int, ...] | None = None
    announces_itself = False
    """It signals once it is past its start-up dialogs. Any other counts as started at once."""
    reads_prose = True
    """Preambles and briefings may be added to its task."""
    how_to_finish = (
        'When the step is complete, run `heeler step done --summary "what later steps should '
        'know"`. If you cannot complete it, run `heeler step fail --note "why"`.'
    )

    @abstractmethod
    def invocation(self, launch: Launch) -> Invocation: ...
