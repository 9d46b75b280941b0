"""Operations on whole plans."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, flag, option
from .arguments import PlanFile, PlanRef, PlanWaitFlag, SandboxFlag, Timeout, Yes
from .runs import Start


class PlanValidate(Operation[views.Validation], frozen=True):
    """List every problem in a plan file, or draw its graph. Starts nothing."""

    command = "plan validate"
    file: PlanFile


class PlanRun(Operation[views.PlanView], frozen=True):
    """Create a plan from a file, whole or not at all, and start it."""

    command = "plan run"
    callers = Callers.OWNER
    file: PlanFile
    sandbox: SandboxFlag = False
    wait: PlanWaitFlag = False
    timeout: Timeout = None


class PlanNew(Operation[views.PlanView], frozen=True):
    """Create an empty plan."""

    command = "plan new"
    callers = Callers.OWNER
    name: Annotated[str, argument("NAME", "Its name, which is made unique.")]
    base: Annotated[str | None, option("REF", "Where its work starts and lands.")] = None


class PlanAdd(Operation[views.PlanView], frozen=True):
    """Add a file's steps to a plan, all or none. They may need the steps that it has.

    An agent that does not coordinate the plan may add only `text` steps.
    """

    command = "plan add"
    callers = Callers.OWNER
    plan: PlanRef
    file: PlanFile


class PlanWait(Operation[views.PlanView], frozen=True):
    """Wait until no step is working or about to start.

    Exits 0 if every step is satisfied. Exits 5 if the plan is paused, or has a ready gate, a
    blocked step, an unclaimed one or a gate that needs `plan refresh`. Otherwise it exits 1.
    """

    command = "plan wait"
    repeatable = True
    plan: PlanRef
    timeout: Timeout = None


class PlanRefresh(Operation[views.PlanView], frozen=True):
    """Bring the steps that are built on older work up to date, in order.

    An agent's step gets the new commits merged and its `verify` run, with no agent started. A
    conflict or a failure reopens its conversation. A script runs again.
    """

    command = "plan refresh"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef
    base: Annotated[bool, flag("Take in the base's new commits too.")] = False
    wait: PlanWaitFlag = False
    timeout: Timeout = None


class PlanStatus(Operation[views.PlanView], frozen=True):
    """Show a plan and its steps."""

    command = "plan status"
    repeatable = True
    plan: PlanRef


class PlanList(Operation[views.PlanList], frozen=True):
    """List this repository's plans."""

    command = "plan list"
    repeatable = True
    all: Annotated[bool, flag("Add other repositories.")] = False


class PlanReady(Operation[views.StepList], frozen=True):
    """List the steps that can be claimed now."""

    command = "plan ready"
    tool_for = (Callers.PARENT,)
    repeatable = True
    plan: Annotated[str | None, argument("PLAN", "Without one, every plan here.")] = None


class PlanExport(Operation[views.Exported], frozen=True):
    """Print a plan as a file that runs again."""

    command = "plan export"
    repeatable = True
    plan: PlanRef
    mermaid: Annotated[bool, flag("Print a Mermaid diagram instead.")] = False


class PlanPause(Operation[views.PlanView], frozen=True):
    """Start no more of a plan's steps. Those that are working go on."""

    command = "plan pause"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef


class PlanResume(Operation[views.PlanView], frozen=True):
    """Let a paused plan go on."""

    command = "plan resume"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef


class PlanAbandon(Operation[views.PlanView], frozen=True):
    """Stop a plan's runs and drop its unfinished steps. Branches and worktrees stay."""

    command = "plan abandon"
    callers = Callers.OWNER
    repeatable = True
    plan: PlanRef


class PlanRemove(Operation[views.Acknowledged], frozen=True):
    """Abandon a plan, and delete it with its steps. Branches and unsaved work stay."""

    command = "plan remove"
    callers = Callers.APPROVER
    plan: PlanRef
    yes: Yes = False


class StartCandidates(Operation[views.PlanView], frozen=True):
    """Make the plan that `start --candidates` asks for."""

    command = "start-candidates"
    callers = Callers.OWNER
    internal = True
    start: Start
    review: str | None = None
    """The cockpit's form may ask for this too, or for only this."""
    rounds: int | None = None
