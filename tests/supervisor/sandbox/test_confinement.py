"""Each row of what a sandbox allows, tried by every kind of command that a step has."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import pytest

from heeler.supervisor.sandbox import mounts
from support.heeler import alive
from support.waiting import until

PROBE = """
import json, os, socket, sys, tempfile, urllib.request
from pathlib import Path

def reach(path):
    socket.socket(socket.AF_UNIX).connect(path)

def serve_itself():
    server = socket.socket(socket.AF_UNIX)
    server.bind(path := tempfile.mktemp())
    server.listen()
    reach(path)

def move():
    os.rename(tempfile.mkstemp()[1], tempfile.mkdtemp() + "/moved")

write, read = lambda path: Path(path).write_text("x"), lambda path: Path(path).read_bytes()
fetch = lambda url: urllib.request.urlopen(url, timeout=20).read()
dial = lambda port: socket.create_connection(("127.0.0.1", port))
done = []
for name, attempt in json.loads(read(Path(__file__).with_suffix(".json"))).items():
    try:
        eval(attempt)
        done.append(name)
    except (OSError, KeyError):
        pass
print("could:", *done)
"""


class _Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def world(heeler):
    """Things of the user's, and a script that tries each and says which it could use."""
    folder, user = heeler.folder, heeler.folder / "user"
    for name in (".ssh/id_test", ".netrc", ".npmrc", ".agent/login", "notes"):
        (user / name).parent.mkdir(exist_ok=True)
        (user / name).write_text("text")
    heeler.environment |= {"TOKEN": "secret", "REGISTRY": "x", "AGENT_KEY": "k"}
    with ExitStack() as stack:
        servers = {}
        for name in ("open", "closed", "model"):
            servers[name] = server = ThreadingHTTPServer(("127.0.0.1", 0), _Page)
            stack.callback(server.server_close)
            stack.callback(server.shutdown)
            server.asked = []
            Thread(target=server.serve_forever, args=(0.01,)).start()
        users = stack.enter_context(socket.socket(socket.AF_UNIX))
        users.bind(str(folder / "s"))
        users.listen()
        bystander = stack.enter_context(subprocess.Popen(["sleep", "600"]))
        stack.callback(bystander.kill)
        port = {name: server.server_port for name, server in servers.items()}
        attempts = {
            "workspace": "write('made'), os.unlink('made')",
            "tmp": "write('/tmp/private'), move()",
            "cache": f"write('{user}/.cache/pip/x')",
            "notes": f"read('{user}/notes')",
            "npmrc": f"read('{user}/.npmrc')",
            "variable": "os.environ['REGISTRY']",
            "registry": f"fetch('http://localhost:{port['open']}/'), dial({port['open']})",
            "own-socket": "serve_itself()",
            "model": f"fetch('http://127.0.0.1:{port['model']}/')",
            "login": "os.environ['AGENT_KEY']",
            "home": f"write('{user}/notes')",
            "checkout": f"write('{heeler.repo}/made')",
            "hooks": f"write('{heeler.repo}/.git/hooks/post-commit')",
            "ssh": f"read('{user}/.ssh/id_test')",
            "netrc": f"read('{user}/.netrc')",
            "database": f"read('{heeler.home.database}')",
            "state": f"write('{heeler.home.config_file}')",
            "token": "os.environ['TOKEN']",
            "network": f"dial({port['closed']})",
            "socket": f"reach('{folder}/s')",
            "tmux": f"reach('{heeler.home.tmux_socket}')",
            "signal": f"os.kill({bystander.pid}, 0)",
        }
        (folder / "probe.py").write_text(PROBE)
        (folder / "probe.json").write_text(json.dumps(attempts))
        heeler.configure(
            f'[sandbox]\nwrite = ["~/.cache/pip"]\nread = "~/.npmrc"\nenv = ["REG*"]\n'
            f'domains = ["localhost:{port["open"]}"]'
        )
        yield servers, f"{sys.executable} -IS {folder}/probe.py"
        assert alive(bystander.pid)


def could(output):
    return set(output.partition("could:")[2].partition("\n")[0].split())


ALLOWED = {"workspace", "tmp", "cache", "notes", "npmrc", "variable", "registry", "own-socket"}


def test_every_command_of_a_step_is_confined_and_only_its_agent_has_a_login(heeler, world):
    servers, probe = world
    notes = heeler.folder / "user/.cache/pip"
    heeler.agent("coder", f"{probe} > {notes}/agent; heeler step done")
    heeler.configure(
        f'login = ["AGENT_KEY"]\ndomains = ["127.0.0.1:{servers["model"].server_port}"]'
    )
    (heeler.repo / ".heeler.toml").write_text(
        f'[worktree]\nsetup = "{probe} > {notes}/set-up"\nteardown = "{probe} > {notes}/tear-down"'
    )
    heeler("trust")
    script = {"name": "script", "run": f"{probe}; echo x > f; git add f; git commit -qm f"}
    script |= {"guard": f"{probe} > {notes}/guard", "verify": probe}
    agent = {"name": "agent", "prompt": "Go.", "agent": "coder"}
    steps = heeler.run_plan(script, agent, sandbox=True, verify=[f"{probe} > {notes}/landing"])
    heeler("plan", "land", "work")

    said = {file.name: file.read_text() for file in notes.iterdir() if file.name != "x"}
    said |= {"run": steps["script"]["handoff"]["summary"]}
    said |= {"verify": steps["script"]["evidence"][0]["output"]}
    kinds = ("run", "verify", "guard", "set-up", "tear-down", "landing")
    assert {kind: could(output) for kind, output in said.items()} == {
        **dict.fromkeys(kinds, ALLOWED),
        "agent": ALLOWED | {"model", "login"},
    }
    assert servers["model"].asked == ["/"]
    assert all(step["sandbox"] for step in steps.values())
    assert (heeler.repo / "f").exists()
    until(lambda: not [*heeler.home.sandboxes.glob("*/*/")], "the sandboxes' folders to go")

    reader = heeler.shell(probe, "--sandbox", "--profile", "scout", "--wait")
    assert could(reader["result"]) == ALLOWED - {"workspace"}
    free = heeler.shell(probe, "--wait")
    assert could(free["result"]) == json.loads((heeler.folder / "probe.json").read_text()).keys()
    assert (reader["sandbox"], free["sandbox"]) == (True, False)


def test_a_denial_names_the_line_that_allows_it_and_a_repository_must_be_trusted(heeler, world):
    servers, _ = world
    user, port = heeler.folder / "user", servers["closed"].server_port
    fetch = f"import urllib.request as r; r.build_opener().open('http://127.0.0.1:{port}/')"
    script = f'{sys.executable} -ISc "{fetch}" && echo x > ~/notes && cat ~/.ssh/id_test'
    script += " && : ${TOKEN?}"
    # With a port that cannot be forwarded, all of loopback goes through the proxy.
    config = heeler.home.config_file
    config.write_text(config.read_text().replace("domains = [", 'domains = ["localhost:1", '))
    lines = [f'domains = ["127.0.0.1:{port}"]', 'write = ["~/notes"]', 'read = ["~/.ssh"]']
    lines += ['env = ["TOKEN"]']
    file = heeler.repo / ".heeler.toml"
    file.write_text("[sandbox]\n")
    for line in lines:
        assert line in heeler.shell(script, "--sandbox", "--wait", code=1)["result"]
        file.write_text(f"{file.read_text()}{line}\n")
        refusal = heeler.error("start", "--sandbox", "--agent", "shell", "true", code=3)
        assert refusal["code"] == "untrusted"
        assert line.partition(" ")[0] in heeler("trust")["sandbox"]
    assert heeler.shell(script, "--sandbox", "--wait")["outcome"] == "ok"
    assert (user / "notes").read_text() == "x\n"


def test_a_socket_and_a_file_in_tmp_are_explained_and_can_be_allowed(heeler):
    with TemporaryDirectory(dir="/tmp") as other, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{other}/s")
        server.listen()
        Path(other, "data").touch()
        reach = f"import socket; socket.socket(socket.AF_UNIX).connect('{other}/s')"
        script = f'{sys.executable} -ISc "{reach}" || echo Cannot connect to unix://{other}/s.'
        script += f"; cat {other}/data"
        said = heeler.shell(script, "--sandbox", "--wait", code=1)["result"]
        lines = re.findall(r"add to \[sandbox\]: (.*)", said)
        assert lines == [f'write = ["{other}/s"]', f'read = ["{other}/data"]']
        heeler.configure("\n".join(["[sandbox]", *lines]))
        assert "Cannot" not in heeler.shell(script, "--sandbox", "--wait")["result"]


def test_work_is_refused_with_the_remedy_where_no_sandbox_can_start(heeler):
    broken = heeler.folder / "programs/bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    broken.chmod(0o755)
    touch = {"name": "a", "run": f"touch {heeler.folder}/ran"}
    for command in (
        ("start", "--sandbox", "--agent", "shell", touch["run"]),
        ("plan", "run", "--sandbox", heeler.plan_file(touch)),
    ):
        error = heeler.error(*command, code=3)
        assert "uid map" in error["message"]
        assert "user namespace" in error["next"]
    assert heeler("status", "--all")["runs"] == heeler("plan", "list")["plans"] == []

    def doctor():
        [check] = (c for c in heeler("doctor", code=None)["checks"] if c["name"] == "sandbox")
        return check["ok"], "uid map" in check["detail"]

    assert doctor() == (True, True)
    heeler.start_plan({"name": "gate", "gate": "human"}, touch | {"needs": "gate"})
    heeler.configure("[sandbox]\nalways = true")
    assert doctor() == (False, True)
    heeler.error("start", "--agent", "shell", "true", code=3)
    heeler("approve", "work/gate")
    assert "No sandbox can start" in heeler.wait_plan(code=1)["a"]["reason"]
    assert not (heeler.folder / "ran").exists()


def test_it_keeps_its_terminal_and_its_signals_to_itself(heeler):
    run = heeler.shell(
        'trap "echo interrupted" INT\n'
        "trap '' USR1; kill -USR1 0; echo ready; read line </dev/tty; echo got $line\n"
        "while :; do sleep 0.05; done",
        "--sandbox",
    )
    heeler.until_screen(run, "ready")
    heeler.press(run, "hi", "Enter")
    heeler.until_screen(run, "got hi")
    heeler.press(run, "C-c")
    heeler.until_screen(run, "interrupted")
    assert heeler("stop", run["id"], "--discard-incomplete")["state"] in ("closed", "retained")


def test_sockets_are_hidden_without_landlock_and_no_protected_path_can_be_moved(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/config").touch()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / "s"))
        shown = [("write", str(tmp_path)), ("read", str(tmp_path / "a/b/config"))]
        words = mounts.arguments(
            [mounts.Mount(kind, path, path) for kind, path in shown],
            mounts.bound_sockets() & {os.path.realpath(tmp_path / "s")},
        )
        script = "test -S s && echo socket; mv a z && echo moved; touch a/new && echo wrote"
        command = ["bwrap", *words, "--chdir", tmp_path, "sh", "-c", script]
        assert subprocess.run(command, capture_output=True, text=True).stdout == "wrote\n"


def test_without_landlock_a_later_socket_at_home_is_dead_and_its_own_are_not(tmp_path):
    home = tmp_path.resolve()
    for name in ("work", "repo", "secret/repo"):
        (home / name).mkdir(parents=True)
    given = {"write": home / "work", "hide": home / "secret"}
    shown = [mounts.Mount(kind, str(path), str(path)) for kind, path in given.items()]
    shown = mounts.veiled(shown, str(home), [f"{home}/repo", f"{home}/secret/repo"])
    command = ["bwrap", *mounts.arguments(shown, ()), "--chdir", home, sys.executable, "-ISc"]
    if subprocess.run([*command, ""], capture_output=True).returncode:
        pytest.skip("bubblewrap cannot make an overlay here")
    script = """if True:
        import os, socket
        print(os.path.exists("repo/new"), os.access(".", os.W_OK), flush=True); input()
        (own := socket.socket(socket.AF_UNIX)).bind("work/s"); own.listen()
        print(*(not socket.socket(socket.AF_UNIX).connect_ex(each) for each in ("s", "work/s")))
        print(*map(os.path.exists, ("s", "repo/new", "secret/repo")))
    """
    with (
        subprocess.Popen([*command, script], stdin=-1, stdout=-1, text=True) as inside,
        socket.socket(socket.AF_UNIX) as server,
    ):
        assert inside.stdout.readline() == "False False\n"
        server.bind(str(home / "s"))
        server.listen()
        (home / "repo/new").touch()
        assert inside.communicate("\n", timeout=60)[0] == "False True\nTrue True False\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_what_root_hides_in_another_users_private_folder_does_not_keep_it_from_starting(tmp_path):
    (theirs := tmp_path / "theirs").mkdir(mode=0o700)
    (theirs / "s").touch()
    os.chown(theirs, 65534, 65534)
    command = ["bwrap", *mounts.arguments([], [f"{theirs}/s"]), "test", "!", "-e", theirs / "s"]
    assert subprocess.run(command).returncode == 0
