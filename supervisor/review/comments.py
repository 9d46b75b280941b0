"""Keeps the operator's comments until they are sent, and words them as one message."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ...recovery.errors import HeelerError
from ...recovery.files import write_whole
from ..engine import Engine
from ..model.review import Comment
from ..text import plain


def _file(engine: Engine) -> Path:
    return engine.home.state / "comments.json"


def unsent(engine: Engine) -> list[Comment]:
    """Without those for a plan that has been removed."""
    store, file = engine.store, _file(engine)
    try:
        kept = msgspec.json.decode(file.read_bytes(), type=list[Comment])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        cause = f"The unsent comments in {file} cannot be read: {error}."
        raise HeelerError("bad_comments", cause, "Mend that file, or delete it.") from None
    return [each for each in kept if each.to in store.runs or store.find_step(each.to)]


def change(engine: Engine, drop: Iterable[str], add: Sequence[Comment] = ()) -> None:
    gone = {*drop, *(each.id for each in add)}
    kept = [*(each for each in unsent(engine) if each.id not in gone), *add]
    write_whole(_file(engine), msgspec.json.encode(kept))


def message(comments: Sequence[Comment], remark: str) -> str:
    count = f"{len(comments)} comments" if comments[1:] else "a comment"
    parts = [f"The operator has reviewed your changes, and has {count}.", remark.strip()]
    for each in sorted(comments, key=lambda each: (each.path, each.line or 0)):
        quoted = [f"> {plain(each.code)}"] if each.code.strip() else []
        parts.append(
            "\n".join([each.place + " (a line you removed)" * each.removed, *quoted, each.text])
        )
    return "\n\n".join(filter(None, parts))
