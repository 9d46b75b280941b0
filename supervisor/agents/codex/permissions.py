"""Codex's requests for approval: exactly what each asks, and an answer from outside its pane."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....recovery.contacts import Contact
from ....recovery.errors import HeelerError
from ...model.permissions import Permission
from . import server as servers
from .server import Message, Server

_TOOLS = {
    "item/commandExecution/requestApproval": "commandExecution",
    "item/fileChange/requestApproval": "fileChange",
}
_BOOKKEEPING = (
    *("threadId", "turnId", "itemId", "approvalId", "environmentId", "startedAtMs"),
    *("availableDecisions", "commandActions"),
    *("proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
)


def request_in(
    question: Message, changes: Mapping[str, Any], known: Permission | None
) -> Permission | None:
    """`changes` are by item, since a request to edit files does not say which.

    A supervisor that has just started has missed those, but its run has the request as `known`.
    """
    if known and known.id == _name(question):
        return known
    params, tool = question["params"], _TOOLS.get(question["method"])
    if not tool or (tool == "fileChange" and params["itemId"] not in changes):
        return None
    arguments = {name: it for name, it in params.items() if it and name not in _BOOKKEEPING}
    if arguments.get("kind") == "command":
        del arguments["kind"]
    if tool == "fileChange":
        arguments = {"changes": changes[params["itemId"]], **arguments}
    return Permission(id=_name(question), tool=tool, arguments=arguments)


def _name(question: Message) -> str:
    params = question["params"]
    parts = question["id"], params.get("threadId"), params.get("itemId")
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


async def answer(contact: Contact, request: Permission, denial: str | None) -> bool:
    with suppress(servers.Gone, FileNotFoundError, ConnectionError):
        async with servers.connected(Path(contact.channel["socket"])) as server:
            if not (question := await _open_question(server, request)):
                return False
            if denial:
                # A decision has no room for words.
                await server.add_to_history(question["params"]["threadId"], "developer", denial)
            await server.answer(question, decision="decline" if denial else "accept")
            while not _resolves(await server.event(), question):
                pass
            return True
    return False


async def _open_question(server: Server, request: Permission) -> Message | None:
    """The server puts a thread's open questions to whoever subscribes to it."""
    for thread in (await server.call("thread/loaded/list"))["data"]:
        with suppress(HeelerError):  # It is a passing thread, or has closed.
            if "waitingOnApproval" in (await server.thread(thread))["status"].get(
                "activeFlags", ()
            ):
                # Its questions come just after the first answer, and so before the second.
                for _ in range(2):
                    await server.call("thread/resume", threadId=thread, excludeTurns=True)
    unread = server.unread
    asked = (each for each in unread if "id" in each and _name(each) == request.id)
    question = next(asked, None)
    return None if not question or any(_resolves(each, question) for each in unread) else question


def _resolves(event: Message, question: Message) -> bool:
    resolved = event.get("method") == "serverRequest/resolved"
    return resolved and event["params"]["requestId"] == question["id"]
