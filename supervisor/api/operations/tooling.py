"""Operations that serve the operator's shell and editor."""

from typing import Annotated, Literal

from .. import views
from ..declaration import Operation, argument

Named = Literal["runs", "plans", "steps", "profiles", "agents", "hosts", "hosts and labels"]


class Completion(Operation[views.Acknowledged], frozen=True):
    """Print the script that makes a shell complete commands, runs, plans and steps."""

    command = "completion"
    shell: Annotated[Literal["bash", "zsh", "fish"], argument("SHELL", "bash, zsh or fish.")]


class Schema(Operation[views.Acknowledged], frozen=True):
    """Print the JSON Schema of one of Heeler's file formats, for an editor."""

    command = "schema"
    format: Annotated[
        Literal["plan", "template", "config", "repository"],
        argument("FORMAT", "plan, template, config, or repository for `.heeler.toml`."),
    ]


class Names(Operation[dict[str, str]], frozen=True):
    """List the names that begin in some way, each with how it stands."""

    command = "names"
    internal = True
    timeout = 0  # A press of Tab does not wait for a supervisor that is suspended.
    of: Named
    beginning: str = ""
