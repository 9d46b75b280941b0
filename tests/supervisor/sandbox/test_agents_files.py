"""What passes between an agent's sandbox and the outside: its login, its files and its sockets."""

import json
import os
import socket

import pytest

from heeler.supervisor.agents import services
from heeler.supervisor.agents.gemini.conversations import can_be_loaded
from heeler.supervisor.sandbox import policy, untrusted
from heeler.supervisor.sandbox.keeper_input import Login
from heeler.supervisor.sandbox.logins import Loan


def test_only_refreshed_tokens_of_its_own_login_pass_either_way(tmp_path):
    real, copy = tmp_path / "auth.json", tmp_path / "inside/auth.json"
    copy.parent.mkdir()

    def login(number, **more):
        return {"own": {"access": f"a{number}", "expires": number, "key": "k", **more}}

    def after(file, content):
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        loan.exchange()
        return json.loads(real.read_text())

    other = {"other": {"access": "secret"}}
    loan = Loan(Login(str(real), str(copy.parent), copy.name, ["own"]))
    after(real, login(1) | other)
    assert json.loads(copy.read_text()) == login(1)

    assert after(copy, login(2, key="!command") | {"other": {"access": "x"}}) == login(2) | other
    for spoilt in ("{", "[]", "{}", login(3, access="$(command)"), login(3, access=None)):
        assert after(copy, spoilt) == login(2) | other

    copy.write_text(json.dumps(login(4)))
    assert after(real, login(5) | other) == login(5) | other
    assert json.loads(copy.read_text()) == login(5)

    copy.write_text(json.dumps(login(6)))
    loan.end()
    assert json.loads(real.read_text()) == login(6) | other and not copy.exists()


def test_no_link_or_pipe_that_a_sandbox_leaves_is_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (theirs := tmp_path / "sandboxes/live/r1/tmp").mkdir(parents=True)
    (tmp_path / "secret").write_text("secret")
    (theirs / "plain").write_text("plain")
    (theirs / "file").symlink_to(tmp_path / "secret")
    (theirs / "folder").symlink_to(tmp_path)
    (theirs / "socket").symlink_to(tmp_path / "s")
    os.mkfifo(theirs / "pipe")

    with untrusted.open_file(theirs / "plain") as file:
        assert file.read() == b"plain"
    for name in ("file", "folder/secret", "pipe"):
        with pytest.raises(FileNotFoundError):
            untrusted.open_file(theirs / name)
        with pytest.raises(FileNotFoundError):
            can_be_loaded(theirs / name)
    with socket.socket(socket.AF_UNIX) as users:
        users.bind("s")
        for name in ("socket", "folder/s"):
            with pytest.raises((ConnectionError, NotADirectoryError)):
                untrusted.socket_at(theirs / name).__enter__()


def test_every_agents_login_is_hidden_wherever_it_lies_and_every_providers_key_is_a_login():
    moved = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME")
    environment = {
        name: f"/{name}" for name in (*moved, "XDG_DATA_HOME", "OPENCODE_CONFIG", "HOME")
    }
    assert set(policy.secret_places(environment)) >= {
        *("/CLAUDE_CONFIG_DIR", "/CODEX_HOME", "/PI_CODING_AGENT_DIR", "/GEMINI_CLI_HOME/.gemini"),
        *("/XDG_DATA_HOME/opencode", "/OPENCODE_CONFIG", "/HOME/.gemini"),
    }
    keys = [name for service in services.BY_PROVIDER.values() for name in service.variables]
    for name in (*keys, "GOOGLE_API_KEY", "OPENCODE_AUTH_CONTENT"):
        assert policy.matches(name, policy.LOGIN_VARIABLES), name


def test_each_kind_of_region_of_vertex_has_its_host():
    assert [services.vertex(each).domain for each in ("global", "eu", "us-east5")] == [
        "aiplatform.googleapis.com",
        "aiplatform.eu.rep.googleapis.com",
        "us-east5-aiplatform.googleapis.com",
    ]
