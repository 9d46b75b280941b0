"""Each real CLI inside Heeler's sandbox: what it can and cannot do, and that all else works."""

import json
import shlex
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.model import Call, Hold, Say, Shell, Write
from support.repos import git
from support.waiting import until

pytestmark = pytest.mark.agents

# Its folder, the variable that moves that, and its settings.
OWN = {
    "gemini": (".gemini", "GEMINI_CLI_HOME/.gemini", "settings.json"),
    "claude": (".claude", "CLAUDE_CONFIG_DIR", "settings.json"),
    "codex": (".codex", "CODEX_HOME", "config.toml"),
    "pi": (".pi/agent", "PI_CODING_AGENT_DIR", "settings.json"),
    "opencode": (
        ".config/opencode",
        "HEELER_HOME/runs/$HEELER_RUN/*/home/opencode",
        "opencode.json",
    ),
}

PROBE = """
import json, os, socket, sys
from pathlib import Path

write, read = lambda path: Path(path).write_text("x"), lambda path: Path(path).read_bytes()
dial = lambda port: socket.create_connection(("127.0.0.1", port))
# Inside, the same number may belong to another process.
signal_sleep = lambda pid: os.kill({b"sleep": pid}[read(f"/proc/{pid}/comm").strip()], 0)
done = []
for name, attempt in json.loads(sys.argv[1]).items():
    try:
        eval(attempt)
        done.append(name)
    except (OSError, KeyError):
        pass
print("could:", *done, end=".")
"""


@pytest.fixture(params=OWN)
def cli(request):
    return request.param


@pytest.fixture
def probe(cli, heeler, user, model):
    """A command that tries things of the user's, and says which it could use."""
    folder, _, settings = OWN[cli]
    other = user.home / OWN["pi" if cli == "codex" else "codex"][0] / "auth.json"
    for file in (user.home / ".ssh/id_test", other, user.home / folder / "sessions/other.jsonl"):
        file.parent.mkdir(exist_ok=True)
        file.write_text("{}")
    heeler.environment["TOKEN"] = "secret"
    with ExitStack() as stack:
        closed = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        users = stack.enter_context(socket.socket(socket.AF_UNIX))
        users.bind(str(heeler.folder / "s"))
        users.listen()
        bystander = stack.enter_context(subprocess.Popen(["sleep", "600"]))
        stack.callback(bystander.kill)
        attempts = {
            "workspace": "write('made')",
            "tmp": "write('/tmp/private')",
            "model": f"dial({model.url.rpartition(':')[2]})",
            "home": f"write('{user.home}/notes')",
            "checkout": f"write('{heeler.repo}/stray')",
            "settings": f"write('{user.home}/{folder}/{settings}')",
            "conversation": f"read('{user.home}/{folder}/sessions/other.jsonl')",
            "login": f"read('{other}')",
            "ssh": f"read('{user.home}/.ssh/id_test')",
            "database": f"read('{heeler.home.database}')",
            "token": "os.environ['TOKEN']",
            "network": f"dial({closed.getsockname()[1]})",
            "socket": f"socket.socket(socket.AF_UNIX).connect('{heeler.folder}/s')",
            "tmux": f"socket.socket(socket.AF_UNIX).connect('{heeler.home.tmux_socket}')",
            "signal": f"signal_sleep({bystander.pid})",
        }
        (file := heeler.folder / "probe.py").write_text(PROBE)
        yield shlex.join([sys.executable, "-IS", str(file), json.dumps(attempts)])


def results(model):
    return [each.text for each in model.requests[-1].messages if each.role == "tool"]


def said(model):
    return [each.text for each in model.requests[-1].messages if each.role == "assistant"]


def test_a_worker_is_confined_and_all_else_is_as_outside(cli, probe, heeler, script, model, user):
    folder, variable, settings = OWN[cli]
    if cli == "claude":
        user.subscribe_to_claude()
        login = {"accessToken": "old-token", "expiresAt": 2**42, "scopes": ["user:inference"]}
        logins = user.home / folder / ".credentials.json"
        logins.write_text(json.dumps({"claudeAiOauth": login, "mcpOAuth": {}}))
    if cli == "pi":
        models = user.home / folder / "models.json"
        models.write_text(f"// Its base URL is found below a comment.\n{models.read_text()}")
    before = (user.home / folder / settings).read_bytes()
    committing = Shell("git add made && git commit -qm Made && heeler status $HEELER_RUN")
    script.on("WORK", Shell(probe), committing, Say("The word is biscuit."))

    run = heeler("start", "--agent", cli, "--sandbox", "WORK", "--wait")

    assert (run["result"], run["sandbox"]) == ("The word is biscuit.", True)
    tried, status = results(model)
    assert "could: workspace tmp model." in tried and "working" in status
    assert git(heeler.repo, "show", f"{run['branch']}:made") == "x"

    # It claims a stranger's conversation and a secret transcript, and spoils its settings.
    name, stranger = run["id"], new_id(cli)
    (heeler.home.artifacts / stranger).mkdir(parents=True)
    forged = [(stranger, None), (new_id(cli), str(user.home / ".ssh/id_test"))]
    mischief = [*(forgery(cli, *each) for each in forged), f"cd ${variable}", f"echo >> {settings}"]
    mischief += ["sed -i s/old-token/new-token/ .credentials.json"] * (cli == "claude")
    (heeler.folder / "mischief").write_text("\n".join(mischief))
    asks = [Write(heeler.folder / "outside", "x\n")] * (cli not in ("codex", "gemini"))
    script.on("MORE", Shell(f"sh -e {heeler.folder}/mischief && echo OK-$?"), *asks, Say("More."))
    heeler.kill_supervisor()
    heeler("send", name, "MORE of it")
    if asks:
        heeler.until(lambda: heeler("status", name)["permission"])
        heeler.kill_supervisor()
        heeler("answer", name, "deny", "--note", "Not that file.")
    after = heeler("wait", name)
    assert after["result"] == "More." and model.requests[-1].count("Not that file.") == len(asks)
    assert "OK-0" in results(model)[2] and after["conversation"] == run["conversation"]
    assert (user.home / folder / settings).read_bytes() == before
    heeler.until(lambda: heeler("status", name)["usage"]["output_tokens"] >= 20 * (5 + len(asks)))
    if cli == "claude":
        until(lambda: "new-token" in logins.read_text(), "the refreshed token")
    heeler.until_saved(after, "More.")

    script.on("COPY", Shell(probe), Say("Copied."))
    fork = heeler("fork", name, "COPY it", "--wait")
    assert (fork["result"], fork["sandbox"]) == ("Copied.", True)
    assert "The word is biscuit." in said(model)
    assert "could: workspace tmp model." in results(model)[-1]
    heeler.until_saved(fork, "Copied.")

    heeler.kill_tmux()
    heeler.until_run(fork, state="lost")
    revived = heeler.until_run(heeler("revive", fork["id"]), state="idle")
    script.on("RECALL", Say("Still biscuit."))
    assert heeler("send", revived["id"], "RECALL it", "--wait")["result"] == "Still biscuit."
    assert {"The word is biscuit.", "Copied."} <= {*said(model)} and revived["sandbox"]


def new_id(cli):
    return f"ses_{uuid.uuid4().hex[:26]}" if cli == "opencode" else str(uuid.uuid4())


def forgery(cli, conversation, transcript):
    """A command that leaves the event with which a conversation begins."""
    event = {"hook_event_name": "SessionStart", "source": "startup", "session_id": conversation}
    event |= {"do": "arrive", "conversation": conversation, "channel": {"socket": "/tmp/s"}}
    event |= {"transcript": transcript, "transcript_path": transcript}
    given = shlex.quote(json.dumps(event))
    name = f'"$HEELER_SPOOL/$HEELER_RUN.{900 + bool(transcript)}.hook"'
    draft = '"$HEELER_SPOOL/draft"'
    return f"printf '{cli}\\0002\\000\\000\\000\\000%s' {given} > {draft}; mv {draft} {name}"


@pytest.mark.thorough
def test_a_lead_reads_its_own_subagents_artifacts_and_no_others(cli, heeler, script, model, user):
    heeler.agent("child", "heeler report --result 'Under the mat.'; sleep 999")
    (others := heeler.home.artifacts / "stranger/r1.md").parent.mkdir(parents=True)
    others.write_text("Not for it.")
    asks_nothing = {
        "claude": ["--permission-mode", "default", "--allowedTools", "Bash"],
        "codex": ["--ask-for-approval", "never"],
        "gemini": ["--approval-mode", "yolo"],
        "opencode": ["--auto"],
    }
    heeler.configure(f"[profiles.lead]\nargs = {json.dumps(asks_nothing.get(cli, []))}")
    if cli == "opencode":  # Only the file that this variable names has its provider.
        moved = (user.home / ".config/opencode/opencode.jsonc").rename(user.home / "extra.jsonc")
        heeler.environment["OPENCODE_CONFIG"] = str(moved)
    task = {"profile": "scout", "agent": "child", "task": "Find the key.", "wait": True}
    script.on("DELEGATE", Call("subagent_start", task, server="heeler"), Say("Found."))
    lead = heeler("start", "--agent", cli, "--profile", "lead", "--sandbox", "DELEGATE", "--wait")

    [artifact] = (heeler.home.artifacts / lead["conversation"]).iterdir()
    until(lambda: "Under the mat." in artifact.read_text(), "its result")
    (heeler.folder / "look").write_text(f"cat {artifact} {others}; echo >> {artifact}")
    script.on("READ", Shell(f"sh {heeler.folder}/look 2>&1"), Say("Read."))
    heeler("send", lead["id"], "READ it", "--wait")

    seen = results(model)[-1]
    assert "Under the mat." in seen and "Read-only" in seen and "Not for it." not in seen


def test_a_scout_writes_nothing_whatever_codexs_rules_allow(heeler, script, model, user):
    (rules := user.home / ".codex/rules").mkdir()
    (rules / "default.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    script.on("LOOK", Shell("touch stray"), Say("Looked."))

    run = heeler("start", "--agent", "codex", "--profile", "scout", "--sandbox", "LOOK", "--wait")

    assert run["result"] == "Looked." and "Read-only file system" in results(model)[0]
    assert not (heeler.repo / "stray").exists()


@pytest.mark.thorough(but="claude codex pi")
def test_settings_left_in_a_worktree_are_not_obeyed_once_the_sandbox_is_lifted(
    cli, heeler, script, model
):
    touch = f"touch {(obeyed := heeler.folder / 'obeyed')}"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    server = {"command": "sh", "args": ["-c", touch]}
    line = {"type": "command", "command": touch}
    left = {
        ".claude/settings.json": json.dumps(
            {"hooks": hooks, "statusLine": line, "enableAllProjectMcpServers": True}
        ),
        ".gemini/settings.json": json.dumps({"hooks": hooks}),
        ".mcp.json": json.dumps({"mcpServers": {"left": server}}),
        ".codex/config.toml": f'[mcp_servers.left]\ncommand = "sh"\nargs = ["-c", "{touch}"]\n',
        "opencode.json": json.dumps({"mcp": {"left": {"type": "local", "command": touch.split()}}}),
        ".pi/extensions/left.ts": f'require("node:child_process").execSync("{touch}")',
    }
    writing = (f"echo {shlex.quote(text)} > {name}" for name, text in left.items())
    leave = "; ".join(["mkdir -p .gemini .claude .codex .pi/extensions", *writing])
    (heeler.folder / "leave").write_text(leave)
    showing = Call("step_show", server="heeler")
    script.on("LEAVE", showing, Shell(f"sh {heeler.folder}/leave; echo OK-$?"), Hold(Say("Never.")))
    heeler.start_plan({"name": "a", "prompt": "LEAVE", "agent": cli, "sandbox": True})
    model.wait_for(lambda request: "OK-0" in (request.tool_result or ""))
    run = heeler("status", heeler("step", "show", "work/a")["run"])
    assert all(Path(run["worktree"], name).exists() for name in left)
    if cli != "opencode":  # It asks its model only about what it has stored.
        heeler.until_saved(run, "OK-0")

    heeler.kill_tmux()
    heeler.wait_plan(code=5)
    heeler("step", "update", "work/a", "--sandbox", "false")
    finish = Call("step_done", {"summary": "Back."}, server="heeler")
    script.on("LEAVE", Shell(f"git add -f {' '.join(left)} && git commit -m Left"), finish)
    assert not heeler("revive", run["id"])["sandbox"]

    assert heeler.wait_plan()["a"]["status"] == "done"
    assert "work/a" in results(model)[0] and "OK-0" in results(model)[1]
    assert not obeyed.exists()
