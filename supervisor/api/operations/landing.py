"""Operations that bring work home, compare it with git, and accept a repository's set-up."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, flag, option
from .arguments import OwnPlan, RunRef

_Squash = Annotated[bool, flag("Make one commit of it all.")]
_Into = Annotated[str | None, option("BRANCH", "Another branch than the one it started from.")]
_Pr = Annotated[bool, flag("Push a branch and open a pull request through `gh` instead.")]
_Draft = Annotated[bool, flag("With --pr: open it as a draft.")]
_Follow = Annotated[
    bool, flag("With --pr: give review comments and failed checks to the agents, push and reply.")
]
_Message = Annotated[
    str | None, option("TEXT", "The message of the commit that landing makes, if it makes one.")
]
_NoVerify = Annotated[bool, flag("Land it untested. Only the operator may.")]
_Mend = Annotated[bool, flag("On a conflict or a failed check, have an agent mend it, and wait.")]
_Profile = Annotated[str | None, option("NAME", "With --mend or --follow: the profile that mends.")]
_Agent = Annotated[str | None, option("NAME", "With --mend or --follow: the agent that mends.")]
_Timeout = Annotated[float | None, option("S", "Give up after S seconds. A mend goes on.")]


class PlanLand(Operation[views.Landed], frozen=True):
    """Test a plan's finished work as a whole, and merge it into its base branch.

    On a conflict, a failed check, or uncommitted changes where the base is checked out, the base
    stays as it was. Landing again is harmless.
    """

    command = "plan land"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    plan: OwnPlan = None
    squash: _Squash = False
    into: _Into = None
    pr: _Pr = False
    partial: Annotated[bool, flag("Land the finished steps of a plan that is not done.")] = False
    message: _Message = None
    no_verify: _NoVerify = False
    mend: _Mend = False
    profile: _Profile = None
    agent: _Agent = None
    timeout: _Timeout = None
    draft: _Draft = False
    follow: _Follow = False


class Land(Operation[views.Landed], frozen=True):
    """Merge a lone worker's commits into the branch that it started from, as `plan land` does."""

    command = "land"
    callers = Callers.OWNER
    repeatable = True
    run: RunRef
    squash: _Squash = False
    into: _Into = None
    pr: _Pr = False
    message: _Message = None
    no_verify: _NoVerify = False
    mend: _Mend = False
    profile: _Profile = None
    agent: _Agent = None
    timeout: _Timeout = None
    draft: _Draft = False
    follow: _Follow = False
    commit: Annotated[
        str | None, option("MESSAGE", "First commit what is uncommitted, with this message.")
    ] = None


class PlanUnfollow(Operation[views.PlanView], frozen=True):
    """Stop following a plan's pull request. Its agents go on, but nothing more is pushed."""

    command = "plan unfollow"
    callers = Callers.OWNER
    repeatable = True
    plan: OwnPlan = None


class Unfollow(Operation[views.RunView], frozen=True):
    """Stop following a lone worker's pull request, as `plan unfollow` does."""

    command = "unfollow"
    callers = Callers.OWNER
    repeatable = True
    run: RunRef


class PlanCheck(Operation[views.PlanChecked], frozen=True):
    """Name the steps closed with no commit, and the commits for steps that are not closed.

    Exits 1 if there are any. A commit counts for a step if it was made in that step's run, or has
    the trailer `Heeler-Step: PLAN/STEP`.
    """

    command = "plan check"
    tool_for = (Callers.PARENT,)
    repeatable = True
    plan: OwnPlan = None


class Init(Operation[views.Proposal], frozen=True):
    """Propose a .heeler.toml from this repository's lock files. Shows it and asks first."""

    command = "init"
    yes: Annotated[bool, flag("Write it without asking.")] = False


class Trust(Operation[views.Trusted], frozen=True):
    """Accept this repository's .heeler.toml as it is now, so that its commands may run."""

    command = "trust"
    callers = Callers.APPROVER
    repeatable = True
