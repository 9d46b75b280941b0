"""Agents share one tool server, and each one's relay outlasts whatever happens behind it."""

import json
import os
import signal
import socket
import sys

import psutil
import pytest

from heeler.supervisor import startup
from heeler.supervisor.api.wire import Peer
from heeler.supervisor.daemon import callers
from support.heeler import alive, freeze
from support.puppets import Puppet
from support.tools import Tools, is_tool_server, until_awaited
from support.waiting import until

SCOUT = {"profile": "scout", "task": "Look."}


def tool_servers(heeler):
    children = psutil.Process(heeler("info")["supervisor_pid"]).children()
    return [each for each in children if alive(each.pid) and is_tool_server(each)]


def waiting_call(heeler, tools):
    """A call that has started its subagent, and has been told so."""
    known = {run["id"] for run in tools("subagent_status")["runs"]}
    call = tools.begin("subagent_start", **SCOUT, wait=True)
    [child] = heeler.until(
        lambda: [r for r in heeler("status")["runs"] if r["parent"] and r["id"] not in known]
    )
    child = Puppet(heeler, heeler.until_run(child, state="working"))
    until_awaited(heeler, child.id)
    tools("subagent_status")
    return call, child


def test_agents_share_a_server_that_keeps_them_apart_and_goes_with_the_last(heeler):
    assert tool_servers(heeler) == []
    (elsewhere := heeler.folder / "elsewhere").mkdir()
    script = {"profile": "scout", "agent": "shell", "task": "echo $WHO $PWD", "wait": True}
    with (
        Tools(heeler, env={"WHO": "one"}) as one,
        Tools(heeler, env={"WHO": "twö"}, cwd=elsewhere) as two,
    ):
        assert one("subagent_start", **script)["result"] == f"one {heeler.repo}"
        assert two("subagent_status")["runs"] == []
        assert two("subagent_start", **script)["result"] == f"twö {elsewhere}"
        holders = {event["detail"]["pid"] for event in heeler.events("parent.held")}
        assert holders == {one.process.pid, two.process.pid}
        [server] = tool_servers(heeler)

        print("not JSON\n\n[]", file=one.process.stdin)
        assert "unknown field" in one.error("subagent_status", large="x" * 2**21)["message"]
        one.process.stdin.close()
        assert one.process.wait() == 0
        assert two.offered()
        client = {"protocolVersion": "2025-06-18", "capabilities": {}}
        client["clientInfo"] = {"name": "piped", "version": "1"}
        request = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}
        assert "serverInfo" in heeler.cli("mcp", input=json.dumps(request), real=True).stdout
    until(lambda: not alive(server.pid), "the tool server's end")


def test_calls_outlast_the_server_its_socket_and_a_shutdown(heeler, lead, tools):
    for fault in (signal.SIGKILL, signal.SIGSTOP):
        call, child = waiting_call(heeler, tools)
        [server] = tool_servers(heeler)
        server.send_signal(fault)
        child.answer("Seen.")
        lead.note(answer := tools.finish(call))
        assert (answer["id"], answer["result"], alive(server.pid)) == (child.id, "Seen.", False)
    assert (len(tools("subagent_status")["runs"]), lead.results()) == (2, [])

    [server] = tool_servers(heeler)
    heeler.home.socket.unlink()
    assert tools.offered()
    heeler("shutdown")
    until(lambda: not alive(server.pid), "the tool server's end")
    assert tools.ping() == {} and not heeler.supervisor_listens()
    assert tools.offered() == {} and heeler.supervisor_listens()


def test_a_call_is_made_again_only_if_it_cannot_have_been_done(heeler, tools):
    plan = {"name": "work", "steps": [{"name": "a", "text": "Do it."}]}
    tools.offered()
    [server] = tool_servers(heeler)
    with heeler.supervisor_frozen():
        begun, harmless = tools.begin("plan_create", **plan), tools.begin("subagent_status")
        until(lambda: server.num_threads() > 2, "a thread for each call")
        freeze(server.pid)
        unread = tools.begin("plan_create", **plan | {"name": "other"})
        server.kill()
        until(lambda: not alive(server.pid), "the tool server's end")

    assert tools.finish(begun, error=True)["error"]["code"] == "disconnected"
    assert tools.finish(harmless) == {"runs": []}
    assert tools.finish(unread)["name"] == "other"
    assert [each["name"] for each in heeler("plan", "list")["plans"]] == ["other"]


def test_a_caller_is_whoever_the_system_says(heeler, lead):
    def ask(**claims):
        request = {"command": "connect", "arguments": {}, "cwd": "/", "environment": ""}
        with startup.connect(heeler.home) as connection, connection.makefile() as replies:
            connection.sendall(json.dumps(request | claims).encode() + b"\n")
            return json.loads(replies.readline())

    pane = lead.until(state="working")["pid"]
    assert ask(pid=pane) == ask() == {"answer": {"tools": []}}
    named = {"id": "x", "integrated": False, "peer": {"pid": pane}}
    assert "may name a caller" in ask(tools=named)["failure"]["message"]


@pytest.mark.parametrize("platform", dict.fromkeys([sys.platform, "darwin"]))
def test_each_system_is_asked_for_the_peer_in_its_own_way(platform, monkeypatch):
    class OnMacOS:
        def getsockopt(self, *option):
            return {(0, 2): os.getpid()}[option]

    ours, theirs = socket.socketpair()
    with ours, theirs:
        connection = ours if platform == sys.platform else OnMacOS()
        monkeypatch.setattr(sys, "platform", platform)
        assert callers.peer_of(connection) == Peer(os.getpid())
