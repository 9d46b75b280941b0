"""Reads the conversations in OpenCode's database. Only OpenCode itself ever writes to that."""

import json
import re
import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ....recovery.errors import Refused
from .. import conversations
from ..conversations import Conversation, Heading

DATABASE = "opencode.db"
ID = r"ses_[0-9A-Za-z]{26}"
FOLDERS = {"config": ".config", "data": ".local/share", "state": ".local/state", "cache": ".cache"}

_UNNAMED = re.compile(r"New session - \d{4}-\S+")
_SESSIONS = """
    SELECT id, directory, title, time_updated FROM session
    WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id)
"""
_FIRST_PROMPT = """
    SELECT json_extract(data, '$.text') FROM part
    WHERE session_id = ? AND json_extract(data, '$.type') = 'text' ORDER BY time_created LIMIT 1
"""
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
_ORDERED = len("msg_") + 12
"""So much of an id sorts it by time, and the rest is random."""


def folder(environment: Mapping[str, str], kind: str) -> Path:
    named = environment.get(f"XDG_{kind.upper()}_HOME") or f"~/{FOLDERS[kind]}"
    return conversations.user_path(environment, named) / "opencode"


def database(environment: Mapping[str, str]) -> Path:
    return folder(environment, "data") / (environment.get("OPENCODE_DB") or DATABASE)


def _opened(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True))


def stored(environment: Mapping[str, str]) -> Iterator[Conversation]:
    file = database(environment)
    with suppress(sqlite3.Error), _opened(file) as connection:
        for name, directory, title, updated in connection.execute(_SESSIONS).fetchall():
            if _UNNAMED.fullmatch(title):
                [title] = connection.execute(_FIRST_PROMPT, [name]).fetchone() or [title]
            heading = Heading(name, directory, title)
            yield from conversations.checked("opencode", file, heading, updated / 1000)


def export(file: Path, original: str, title: str, *, forks: bool) -> dict[str, Any]:
    """A conversation for `opencode import`, which adds only the messages that it does not have.

    A fork gets new ids. OpenCode's own would first open the original's folder, which may be gone.
    """
    session, ids = _new_id("ses_") if forks else original, dict[str, str]()

    def renewed(name: str, data: str, **more: str) -> dict[str, Any]:
        ids[name] = _new_id(name[:_ORDERED]) if forks else name
        record = {**json.loads(data), "id": ids[name], "sessionID": session, **more}
        links = (key for key in ("parentID", "tail_start_id") if record.get(key) in ids)
        return record | {key: ids[record[key]] for key in links}

    try:
        with _opened(file) as connection:
            connection.execute("BEGIN")  # The original may be at work.
            query = "SELECT slug, version FROM session WHERE id = ?"
            if not (found := connection.execute(query, [original]).fetchone()):
                raise Refused("no_conversation", f"OpenCode no longer has {original} in {file}.")
            messages = []
            for name, data in connection.execute(_MESSAGES, [original]):
                info, parts = renewed(name, data), connection.execute(_PARTS, [name])
                copied = [renewed(*part, messageID=info["id"]) for part in parts]
                messages.append({"info": info, "parts": copied})
    except (sqlite3.Error, ValueError) as error:
        raise Refused("no_conversation", f"{file} cannot be read: {error}.") from error
    now = round(time.time() * 1000)
    info = {"id": session, "slug": found[0], "version": found[1], "title": title}
    return {"info": info | {"time": {"created": now, "updated": now}}, "messages": messages}


def _new_id(beginning: str) -> str:
    return (beginning + secrets.token_hex(13))[:30]
