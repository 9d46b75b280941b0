"""A command that a sandbox keeps from the supervisor says what to do instead."""

import errno
import os
import socket

import pytest


def fail(number, *file):
    def refused(*_, **__):
        raise OSError(number, os.strerror(number), *file)

    return refused


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("step show", "`step_show` tool"),
        ("step done", "`step_done` or `plan_close` tool"),
        ("plan status work", "`plan_status` tool"),
        ("start --wait Go", "`subagent_start` tool"),
        ("plan list", "Ask to run it outside the sandbox."),
        ("doctor", "Ask to run it outside the sandbox."),
    ],
)
def test_without_sockets_a_command_names_its_tool(heeler, monkeypatch, command, advice):
    with monkeypatch.context() as patch:
        patch.setattr(socket.socket, "connect", fail(errno.EPERM))
        error = heeler.error(*command.split(), code=1)
    assert error["code"] == "sandboxed" and advice in error["next"]


def test_a_read_only_state_folder_is_put_down_to_a_sandbox_only_in_an_agent(heeler, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "mkdir", fail(errno.EROFS, str(heeler.home.state)))
        inside = heeler.error("step", "show", code=1, env={"HEELER_RUN": "r1"})
        in_gemini = heeler.error("step", "show", code=1, env={"GEMINI_CLI": "1"})
        outside = heeler.error("step", "show", code=1)
    assert "`step_show`" in inside["next"] and in_gemini == inside
    assert outside["message"] == f"Read-only file system: {heeler.home.state}"
