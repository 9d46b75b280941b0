"""One call to the supervisor: who made it, from where, and which function answers it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from ...recovery.errors import Refused
from .. import environments
from ..engine import Engine
from ..runs.origin import Origin
from ..runs.records import Run
from ..store import Store
from ..system import processes
from ..system.git import repository
from .declaration import Callers, Operation
from .wire import Request


@dataclass(frozen=True)
class Call:
    engine: Engine
    cwd: Path
    environment: environments.Environment
    by_agent: bool
    run: Run | None
    """The run that the caller is part of."""

    @classmethod
    def of(cls, engine: Engine, request: Request) -> Self:
        """A caller is an agent if it has a run's token or descends from a pane or the supervisor.

        This guards against mistakes. Whoever has a shell can get round it.
        """
        environment = environments.unpack(request.environment)
        ancestors = list(processes.ancestry(request.pid))
        around = (
            run
            for run in engine.store.open_runs.values()
            if run.pane and run.pane.process.pid in ancestors and processes.alive(run.pane.process)
        )
        run = engine.store.runs.get(environment.get("HEELER_RUN", "")) or next(around, None)
        return cls(
            engine, Path(request.cwd), environment, bool(run) or os.getpid() in ancestors, run
        )

    @property
    def store(self) -> Store:
        return self.engine.store

    async def origin(self) -> Origin:
        return await Origin.of(self.engine.git(self.cwd, self.environment))

    async def repo(self) -> str:
        found = await repository.locate(self.engine.git(self.cwd, self.environment))
        return found.repo if found else str(self.cwd)

    def check_allowed(self, operation: type[Operation[Any]]) -> None:
        if self.by_agent and operation.callers is Callers.OPERATOR:
            raise Refused(
                "operator_only",
                f"Only the operator may use `{operation.command}`, and this comes from an agent.",
                "Ask the operator to do it.",
            )

    def check_open(self) -> None:
        if self.engine.shutting_down:
            raise Refused("shutting_down", "Heeler is shutting down.", "Try again in a moment.")


_Handler = TypeVar("_Handler", bound=Callable[..., Any])

HANDLERS: dict[type[Operation[Any]], Callable[[Call, Any], Any]] = {}


def handles(operation: type[Operation[Any]]) -> Callable[[_Handler], _Handler]:
    """Register a coroutine that returns the answer, or an async generator that yields many."""

    def register(handler: _Handler) -> _Handler:
        HANDLERS[operation] = handler
        return handler

    return register
