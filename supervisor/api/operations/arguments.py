"""The arguments that several operations take."""

from typing import Annotated

from ..declaration import Upload, argument, flag, option

RunRef = Annotated[str, argument("RUN", "A run's id or name, or a step as PLAN/STEP.")]
MaybeRunRef = Annotated[str | None, argument("RUN", "A run's id or name, or a step as PLAN/STEP.")]
PlanRef = Annotated[str, argument("PLAN", "A plan's name.")]
StepRef = Annotated[str, argument("STEP", "A step, as PLAN/STEP.")]
OwnStep = Annotated[str | None, argument("STEP", "PLAN/STEP; inside a step's run, that step.")]
PlanFile = Annotated[Upload, argument("FILE", "A plan in YAML or JSON; - is standard input.")]
Timeout = Annotated[float | None, option("S", "Stop waiting after S seconds; the work goes on.")]
WaitFlag = Annotated[bool, flag("Wait for the result.")]
PlanWaitFlag = Annotated[bool, flag("Show progress, and exit as `plan wait` does.")]
Discard = Annotated[bool, flag("Drop a conversation that has no result. This cannot be undone.")]
OwnPlan = Annotated[str | None, argument("PLAN", "A plan's name; for a coordinator, its own.")]
Yes = Annotated[bool, flag("Do not ask first.")]
Note = Annotated[str, option("TEXT", "Why, and what should come next.")]
SandboxFlag = Annotated[bool, flag("Run all that it starts in a sandbox.")]
