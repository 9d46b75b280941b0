"""Operations that bring in a conversation that exists."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, option
from .arguments import Timeout, WaitFlag

_Task = Annotated[str | None, argument("TASK", "Without one, the agent waits for typing.")]
_Model = Annotated[str | None, option("M", "The model.")]
_Name = Annotated[str | None, option("N", "A name for the run.")]


class Adopt(Operation[views.Conversations], frozen=True):
    """List the conversations that agents have had in this repository, or continue one as a run.

    It goes on in the folder where it was had. One that is open elsewhere is refused.
    """

    command = "adopt"
    callers = Callers.OPERATOR
    id: Annotated[str | None, argument("ID", "A conversation's id, or its beginning.")] = None
    task: _Task = None
    profile: Annotated[str, option("P", "The profile. A lead has your own permissions.")] = "lead"
    model: _Model = None
    name: _Name = None
    wait: WaitFlag = False
    timeout: Timeout = None


class Fork(Operation[views.RunView], frozen=True):
    """Continue a copy of a conversation in a new worktree, with its commits and uncommitted files.

    The original is left as it is, and may be open. A script or a configured agent gets the files,
    and starts afresh.
    """

    command = "fork"
    callers = Callers.OWNER
    run: Annotated[str, argument("RUN", "A run, or a conversation that `heeler adopt` lists.")]
    task: _Task = None
    profile: Annotated[
        str | None, option("P", "The profile, instead of the run's. A chat's fork is a worker.")
    ] = None
    model: _Model = None
    name: _Name = None
    wait: WaitFlag = False
    timeout: Timeout = None
