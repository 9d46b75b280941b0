"""A lifecycle's record and its write-once files."""

import hashlib
import shutil
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from ...recovery.errors import Refused
from ...recovery.files import written_whole
from ..engine.store import Store
from ..model.lifecycle import Artifact, Lifecycle
from ..model.plans import Plan
from . import digests


def of(store: Store, plan: str) -> Lifecycle:
    cycle = store.plans[plan].lifecycle
    assert cycle
    return cycle


def revise(store: Store, name: str, event: str, /, **changes: Any) -> Lifecycle:
    """Change the current revision."""
    cycle = of(store, name)
    return keep(
        store, store.plans[name], replace(cycle, revision=replace(cycle.revision, **changes)), event
    )


def keep(store: Store, plan: Plan, cycle: Lifecycle, event: str) -> Lifecycle:
    revisions = {"policy_revision": cycle.policy_revision, "plan_revision": cycle.revision.number}
    store.put_plan(replace(plan, lifecycle=cycle), f"lifecycle.{event}", **revisions)
    return cycle


def identity(name: str, cycle: Lifecycle) -> dict[str, Any]:
    """What its manifests and handoffs are bound to."""
    return {
        "workflow_id": name,
        "plan_revision": cycle.revision.number,
        "policy_revision": cycle.policy_revision,
        "constraints_digest": cycle.constraints_digest,
        "pack": cycle.pack.name,
    }


def write(cycle: Lifecycle, name: str, data: bytes | IO[bytes]) -> Artifact:
    """The record is what makes a file final, so one that a crash left unrecorded is replaced."""
    revisions = f"policy-{cycle.policy_revision:04}/plan-{cycle.revision.number:04}"
    (source := BytesIO(data) if isinstance(data, bytes) else data).seek(0)
    with written_whole(file := Path(cycle.folder, revisions, name)) as draft:
        shutil.copyfileobj(source, draft)
    return Artifact(path=str(file), digest=_digest(file))


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def check(artifact: Artifact) -> None:
    """Without holding it in memory."""
    if not (file := Path(artifact.path)).is_file() or _digest(file) != artifact.digest:
        raise _tampered(file)


def read(artifact: Artifact) -> bytes:
    file = Path(artifact.path)
    if not file.is_file() or digests.of_bytes(data := file.read_bytes()) != artifact.digest:
        raise _tampered(file)
    return data


def _tampered(file: Path) -> Refused:
    return Refused(
        "tampered",
        f"{file} is no longer what was recorded.",
        "Put it back, or begin a new revision with `heeler lifecycle replace-plan`.",
    )


def read_text(artifact: Artifact) -> str:
    return read(artifact).decode("utf-8-sig")
