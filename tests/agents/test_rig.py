"""Each real CLI, started bare in a terminal, does what the mock model tells it to."""

import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from support.model import Fail, Hold, Say, Shell, Write
from support.real_agents import CLIS, prompted

pytestmark = [pytest.mark.agents, pytest.mark.thorough, pytest.mark.parametrize("cli", CLIS)]

MAY_WRITE = {
    "gemini": ["--yolo"],
    "pi": [],
    "opencode": [],
    "claude": ["--permission-mode", "acceptEdits"],
    "codex": ["--no-daemon", "--sandbox", "workspace-write"],
}


class Terminal:
    def __init__(self, root, user):
        self.folder = root / "work"
        self.folder.mkdir()
        self.agents = user
        self.agents.trust(self.folder)

    def tmux(self, *arguments):
        # A relative path keeps the socket's name under the length limit.
        command = ["tmux", "-S", "../tmux", "-f", "/dev/null", *arguments]
        return subprocess.check_output(
            command, env=self.agents.env, cwd=self.folder, text=True, timeout=10
        )

    def start(self, cli, prompt):
        command = [cli, *MAY_WRITE[cli], *prompted(cli, prompt)]
        self.tmux("new-session", "-d", "-x", "160", "-y", "40", *command)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)

    def close(self):
        server = psutil.Process(int(self.tmux("display-message", "-p", "#{pid}")))
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def terminal(tmp_path, user):
    terminal = Terminal(tmp_path, user)
    yield terminal
    terminal.close()


def test_writes_a_file_runs_a_command_and_answers(cli, model, terminal):
    answer = Hold(Say("The note is written."))
    replies = iter([Write(terminal.folder / "note", "woof\n"), Shell("wc -c note"), answer])
    model.respond = lambda request: next(replies)

    terminal.start(cli, "Write a note.")
    last = model.wait_for(lambda request: "5 note" in (request.tool_result or ""))
    answer.release()
    terminal.wait_for("The note is written.")

    assert (terminal.folder / "note").read_text() == "woof\n"
    assert "Write a note." in last.prompt
    assert [request.cli for request in model.requests] == [cli] * 3


def test_gives_up_soon_after_a_server_error(cli, model, terminal):
    model.respond = lambda request: Fail(500, "out of biscuits")

    terminal.start(cli, "Hello.")
    shown = {"pi": "Retry failed", "claude": "API Error", "codex": "high demand"}
    terminal.wait_for((shown | {"gemini": "high demand"}).get(cli, "out of biscuits"))

    assert 1 <= len(model.requests) <= (6 if cli == "opencode" else 2)
