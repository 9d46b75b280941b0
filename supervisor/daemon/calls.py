"""One call to the supervisor: who made it, from where, and what it may wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ...recovery.errors import Refused, TimedOut
from .. import environments, text
from ..api.declaration import Callers, Operation
from ..api.wire import UNCONFIRMED, Peer, Request
from ..engine import Engine, waiting
from ..engine.store import Store
from ..model.deliveries import Parent
from ..model.runs import Run
from ..system.git import repository
from ..system.git.command import Git
from ..workspaces.origin import Origin
from . import callers


@dataclass(frozen=True)
class Call:
    engine: Engine
    cwd: Path
    environment: environments.Environment
    caller: callers.Caller
    tell: Callable[[str], None] = lambda _: None
    """Shows the caller a line about how a long call is going."""

    @classmethod
    def of(cls, engine: Engine, peer: Peer, request: Request) -> Self:
        environment = environments.unpack(request.environment)
        caller = callers.identify(engine, peer, request, environment)
        return cls(engine, Path(request.cwd), environment, caller)

    @property
    def store(self) -> Store:
        return self.engine.store

    @property
    def by_agent(self) -> bool:
        return self.caller.by_agent

    @property
    def run(self) -> Run | None:
        return self.caller.run

    @property
    def parent(self) -> Parent | None:
        return self.caller.parent

    @property
    def sandboxed(self) -> bool:
        """Then so is whatever it starts."""
        return bool(self.run and self.run.sandbox) or self.caller.in_sandbox

    def git(self, folder: Path | str | None = None) -> Git:
        """As the caller's own shell would run it, by default in the caller's folder."""
        return self.engine.git(folder or self.cwd, self.environment)

    async def origin(self) -> Origin:
        return await Origin.of(self.git())

    async def repo(self) -> str:
        found = await repository.locate(self.git())
        return found.repo if found else str(self.cwd)

    def check_allowed(self, operation: type[Operation[Any]]) -> None:
        if self.caller.among(operation.callers):
            return
        if operation.callers in (Callers.OWNER, Callers.PARENT):
            raise Refused(
                "not_a_parent",
                f"Only {operation.callers} may use `{operation.command}`. "
                "A subagent or a step's agent cannot delegate.",
                "Do the work yourself, or say in your result what else is needed.",
            )
        raise Refused(
            "operator_only",
            f"Only the operator may use `{operation.command}`, and this comes from an agent.",
            "Ask the operator to do it.",
        )

    def check_size(self, what: str, data: bytes) -> None:
        """For a note, a message or a handoff."""
        text.check_size(what, len(data), self.engine.settings.limits.message_bytes, "message_bytes")

    def check_open(self) -> None:
        if self.engine.shutting_down:
            raise Refused("shutting_down", "Heeler is shutting down.", "Try again in a moment.")


async def wait_until(
    call: Call, condition: Callable[[], object], timeout: float | None, what: str, again: str
) -> None:
    if not await waiting.until(call.engine, condition, what, timeout):
        raise TimedOut(
            "timeout", f"{what} after {timeout:g} s.", f"The work goes on. To wait again: {again}"
        )


def confirm(yes: bool, warning: str) -> None:
    """Refuse with a warning, which the caller shows as a question before it asks again."""
    if not yes:
        raise Refused(UNCONFIRMED, warning, "To go on, give --yes.")
