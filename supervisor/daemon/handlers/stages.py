"""The operations of a lifecycle's stages."""

from typing import Any

import msgspec

from ....recovery.errors import BadInput, Refused
from ... import text
from ...api import operations, tools, views
from ...api.declaration import Upload
from ...lifecycle import evidence, ledger
from ...lifecycle.stages import StageRun
from ...model.lifecycle import STAGES, Artifact
from .. import permissions
from ..calls import Call


def _stage_run(call: Call, stages: tuple[str, ...]) -> StageRun:
    step = permissions.own_step(call)
    if not (call.run and step and call.store.plans[step.plan].lifecycle and step.name in stages):
        where = "a stage" if stages == STAGES else f"the stage {' or '.join(stages)}"
        raise Refused("wrong_stage", f"Only the agent of {where} of a lifecycle may do this.")
    return StageRun(call.engine, step.plan, step.name, call.run.id)


def checked_text(call: Call, file: Upload) -> bytes:
    limit = call.engine.settings.limits.prompt_bytes // 4
    text.check_size(
        f"{file.name}, which later prompts must hold,", len(file.data), limit, "prompt_bytes"
    )
    if not text.decode(file.name, file.data).strip():
        raise BadInput("empty", f"{file.name} is empty.")
    return file.data


def checked_commands(commands: list[str] | None) -> tuple[str, ...]:
    if any(not command.strip() or "\0" in command for command in commands or ()):
        raise BadInput("usage", "A verify command is empty, or has a NUL character.")
    return tuple(command.strip() for command in commands or ())


def _recorded(work: StageRun, file: Artifact | None, **facts: Any) -> views.Recorded:
    step = work.engine.store.step(f"{work.plan}/{work.stage}")
    return views.Recorded(
        path=file and file.path,
        digest=file and file.digest,
        blocked=None if work.holds else step.reason,
        **facts,
    )


def _hand_in(call: Call, work: StageRun, file: Upload) -> None:
    work.handed_in((call.cwd / file.name).resolve(), file.data)


async def activate(
    call: Call, asked: operations.LifecycleActivate | tools.LifecycleDecisions
) -> views.Recorded:
    work = _stage_run(call, STAGES)
    if isinstance(asked, tools.LifecycleDecisions):
        return _recorded(work, await evidence.activate(work, {"decisions": asked.decisions}))
    try:
        source = text.decode(asked.file.name, checked_text(call, asked.file))
        written = msgspec.json.decode(source, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(
            "invalid_file", f"{asked.file.name} is not a JSON object: {error}."
        ) from None
    manifest = await evidence.activate(work, written)
    _hand_in(call, work, asked.file)
    return _recorded(work, manifest)


async def submit(
    call: Call, asked: operations.LifecycleSubmit | tools.LifecycleText
) -> views.Recorded:
    work = _stage_run(call, tools.LifecycleText.stages)
    if isinstance(asked, tools.LifecycleText):
        data = checked_text(call, Upload("The content", asked.content.encode()))
    else:
        data = checked_text(call, asked.file)
        _hand_in(call, work, asked.file)
    file = await evidence.submit(work, data, checked_commands(asked.verify), asked.decision)
    return _recorded(work, file, plan_digest=ledger.of(call.store, work.plan).revision.digest)


async def capture(call: Call, asked: operations.LifecycleCapture) -> views.Recorded:
    frozen = await evidence.capture(work := _stage_run(call, asked.stages))
    return _recorded(work, frozen.diff, changed_paths=tuple(sorted(frozen.files)))


async def verify(call: Call, asked: operations.LifecycleVerify) -> views.Recorded:
    proofs = await evidence.verify(work := _stage_run(call, asked.stages))
    return _recorded(work, None, verification=proofs)


async def deliver(call: Call, asked: operations.LifecycleDeliver) -> dict[str, Any]:
    return await evidence.deliver(_stage_run(call, asked.stages))
