"""Operations on Heeler as a whole."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, flag, option


class Ui(Operation[views.Acknowledged], frozen=True):
    """Open the cockpit. `heeler` alone does the same."""

    command = "ui"
    run: Annotated[str | None, argument("RUN", "The run to select.")] = None


class Demo(Operation[views.PlanView], frozen=True):
    """Run a plan on a throwaway repository, with no key or network."""

    command = "demo"
    headless: Annotated[bool, flag("Print progress instead of opening the cockpit.")] = False


class Info(Operation[views.InfoView], frozen=True):
    """Show the version, the state folder, and the supervisor's and tmux's processes."""

    command = "info"
    repeatable = True


class Doctor(Operation[views.DoctorView], frozen=True):
    """Check tmux, git, the agents, the configuration, disk use and the hosts."""

    command = "doctor"
    notify: Annotated[bool, flag("Also send a test to each receiver of alerts.")] = False


class Events(Operation[views.EventList], frozen=True):
    """Print the journal as JSON Lines."""

    command = "events"
    repeatable = True
    follow: Annotated[bool, flag("Keep printing events as they happen.")] = False
    after: Annotated[int, option("SEQ", "Only events after this number.")] = 0
    run: Annotated[str | None, option("RUN", "Only this run's events.")] = None
    plan: Annotated[str | None, option("PLAN", "Only this plan's events.")] = None
    step: Annotated[str | None, option("STEP", "Only the events of this PLAN/STEP.")] = None
    last: Annotated[int | None, option("N", "Only the latest N of them.")] = None


class Shutdown(Operation[views.RunList], frozen=True):
    """Stop every run without discarding anything, then tmux and the supervisor."""

    command = "shutdown"
    callers = Callers.OPERATOR


class Watch(Operation[views.Update], frozen=True):
    """Follow the caller's repository. Results are cut short; `result` has them whole."""

    command = "watch"
    internal = True
    repeatable = True
    plan: str | None = None
    """Follow this plan alone."""
    everywhere: bool = False
    """Follow every repository."""


class Choices(Operation[views.ChoicesView], frozen=True):
    """List what can be started here."""

    command = "choices"
    internal = True
    repeatable = True


class Mcp(Operation[views.Acknowledged], frozen=True):
    """Serve the agent tools over standard input and output."""

    command = "mcp"
    integrated: Annotated[
        bool, flag("Offer nothing inside a run, whose agent has a server of its own.")
    ] = False


class Integrate(Operation[views.IntegrationView], frozen=True):
    """Set up an agent that you start yourself as a parent. Shows the change and asks first."""

    command = "integrate"
    agent: Annotated[str, argument("AGENT", "claude, codex, pi, opencode or gemini.")]
    remove: Annotated[bool, flag("Undo it.")] = False
    yes: Annotated[bool, flag("Do not ask.")] = False
