"""The texts that reach an agent: results, notices, follow-ups, messages and the catalog."""

import html
import re
from collections.abc import Mapping, Sequence

from ...recovery import inventory
from ...recovery.home import Home
from .. import text
from ..engine import Engine
from ..model.deliveries import Delivery
from ..model.runs import Run, RunState
from ..runs import archive

_OUR_TAGS = re.compile(r"<(?=[\s/]*(?:subagent_|plan_message))", re.IGNORECASE)
_ROOM_FOR_THE_ENVELOPE = 4000
_MOST_IN_CATALOG = 100

CLEANUP = (
    "When you end the turn in which you read its result, with no follow-up, a clean worktree is "
    "removed. The branch stays."
)


def defused(words: str) -> str:
    """Text that can neither close an envelope, nor open one, nor steer a terminal."""
    return _OUR_TAGS.sub("&lt;", text.printable(words))


def _element(tag: str, attributes: Mapping[str, object], body: str) -> str:
    listed = "".join(
        f' {name}="{html.escape(" ".join(text.printable(str(value)).splitlines()))}"'
        for name, value in attributes.items()
        if value
    )
    return f"<{tag}{listed}>\n{defused(body)}\n</{tag}>"


def message(engine: Engine, delivery: Delivery, longest: int | None) -> str:
    limit = min(longest or 2**31, engine.settings.limits.prompt_bytes)
    most = max(limit - _ROOM_FOR_THE_ENVELOPE, limit // 2)
    if sent := engine.store.messages.get(delivery.message or ""):
        attributes = {"receipt": delivery.marker, "from": sent.sender, "summary": sent.summary}
        return _element("plan_message", attributes, _cut(sent.body, most, "Your inbox"))
    run = engine.store.runs[delivery.run]
    turn = engine.store.turn(run.id, delivery.turn) if delivery.turn else None
    if turn and delivery.kind == "follow_up":
        # The marker comes first, so that no agent takes the text for one of its own commands.
        return f"[{delivery.marker}]\n{turn.prompt}"
    attributes = {
        "receipt": delivery.marker,
        "run": run.id,
        "name": run.name,
        "profile": run.profile,
        "owner": run.owner,
        "turn": delivery.turn,
        "outcome": turn and turn.outcome,
        "interrupted": run.halt and f"{run.halt.reason} Only the operator can raise it.",
        "limited_until": run.limit and delivery.turn == run.turn and run.limit.until.isoformat(),
        "artifact": archive.artifact_path(engine.home, run),
        "worktree": run.worktree,
        "branch": run.workspace.branch,
    }
    if not turn or delivery.kind == "notice":
        return _element("subagent_notice", attributes | {"state": run.state}, _notice(run))
    attributes["cleanup"] = run.worktree and CLEANUP
    result = engine.store.results.get(run.id, turn.number).head(most + 1)
    return _element("subagent_result", attributes, _cut(result, most, "The artifact"))


def _cut(body: str, most: int, whole: str) -> str:
    return body if len(body) <= most else f"{body[:most]}\n[Cut short here. {whole} has it whole.]"


def _notice(run: Run) -> str:
    if run.state is RunState.LOST:
        return f"Its terminal was lost. The user can continue it with `heeler revive {run.id}`."
    kept = "".join(
        f"Kept {item.path or item.kind}, because {item.reason}.\n" for item in run.retained
    )
    return f"{kept}Once that is settled, call subagent_stop again."


def catalog(home: Home, parent: str, runs: Sequence[Run]) -> str:
    """Where a parent's results are, without their bodies."""
    known = {archive.artifact_path(home, run) for run in runs}
    strays = sorted(set(inventory.artifacts_of(home, parent)) - known)
    if not (runs or strays):
        return ""
    lines = [
        "Your subagents' prompts and full results are in these files. "
        "Read one before you rely on what you remember of it."
    ]
    if earlier := len(runs[:-_MOST_IN_CATALOG]):
        lines.append(f"- {earlier} earlier ones in {archive.artifact_path(home, runs[0]).parent}")
    for run in runs[-_MOST_IN_CATALOG:]:
        facts = [run.profile, run.state, f"{run.results} of {run.turn} turns ended"]
        facts += [f"branch {run.workspace.branch}"] if run.workspace.branch else []
        lines.append(
            f"- {run.id} {run.name} ({', '.join(facts)}): {archive.artifact_path(home, run)}"
        )
    for file in strays[:_MOST_IN_CATALOG]:
        lines.append(f"- {file.stem} (not in the journal, so it may be incomplete): {file}")
    return _element("subagent_catalog", {}, "\n".join(lines))
