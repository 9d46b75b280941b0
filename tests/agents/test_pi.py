"""What Heeler's extension adds to Pi: a list of commands, the web, and care for subagents."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from support.model import Call, Say, Shell

pytestmark = pytest.mark.agents


def test_without_a_sandbox_a_worker_asks_before_what_its_profile_does_not_list(heeler, script):
    (heeler.folder / "programs/bwrap").symlink_to("/bin/false")
    heeler.environment["PATH"] = f"{heeler.folder / 'programs'}:{heeler.environment['PATH']}"
    heeler.configure('[profiles.worker]\nallow = ["touch"]')
    strays = ["touch ok && mkdir no", "touch $(mkdir no)", "touch ok >no"]
    script.on("WORK", Shell("touch 'a; b' && touch c 2>&1"), *map(Shell, strays), Say("Refused."))

    run = heeler("start", "--agent", "pi", "WORK")

    def asks_about(command):
        now = heeler("status", run["id"])
        return now["state"] == "blocked" and command in now["reason"] and now

    for stray in strays:
        run = heeler.until(partial(asks_about, stray), f"a question about `{stray}`")
        heeler.until_screen(run, "Yes")
        heeler.press(run, "Escape")
    assert heeler("wait", run["id"])["result"] == "Refused."
    made = {file.name for file in Path(run["worktree"]).iterdir()}
    assert made - {".git", ".gitignore", "README.md"} == {"a; b", "c"}


def test_a_researcher_fetches_a_page(heeler, script, model):
    pages = partial(SimpleHTTPRequestHandler, directory=heeler.repo)
    with HTTPServer(("127.0.0.1", 0), pages) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/README.md"
        script.on("FETCH", Call("web_fetch", {"url": url}))
        heeler("start", "--agent", "pi", "--profile", "researcher", "FETCH", "--wait")

    assert model.requests[-1].tool_result == "HTTP 200\n\nA shop.\n"


_EXTENSION = """
const tool = (name) => ({
  name, label: name, description: name, parameters: { type: "object", properties: {} },
  execute: async () => ({ content: [{ type: "text", text: `Found by ${name}.` }] }),
});
export default (pi) => NAMES.forEach((name) => pi.registerTool(tool(name)));
"""


def test_a_researcher_searches_with_the_users_extension_and_cannot_write(
    heeler, user, script, model
):
    names = ["web_search", "web_fetch", "ask_library", "search_replace", "apply_patch"]
    (folder := user.home / ".pi/agent/extensions").mkdir()
    (folder / "mine.ts").write_text(_EXTENSION.replace("NAMES", str(names)))
    heeler.configure('[profiles.researcher]\ntools = ["ask_*", "bash"]')
    write = Call("write", {"path": "stray", "content": "x"})
    script.on("SEARCH", Call("web_search", {}), Call("web_fetch", {}), write)

    heeler("start", "--agent", "pi", "--profile", "researcher", "SEARCH", "--wait")

    last = model.requests[-1]
    assert set(last.tools) == {"read", "grep", "find", "ls", *names[:3]}
    assert last.count("Found by web_search.") == last.count("Found by web_fetch.") == 1
    assert "not found" in last.tool_result and not (heeler.repo / "stray").exists()


def test_a_parent_with_an_open_subagent_keeps_its_branch_and_asks_before_leaving(heeler, script):
    latch = heeler.latch("child")
    heeler.agent("child", f"{latch.script}; heeler report --result Found.; sleep 999")
    task = {"profile": "scout", "agent": "child", "task": "Look."}
    script.on("DELEGATE", Call("subagent_start", task, server="heeler"))
    lead = heeler("start", "--agent", "pi", "--profile", "lead", "DELEGATE", "--wait")
    [child] = [run for run in heeler("status")["runs"] if run["agent"] == "child"]

    def command(name, shown):
        heeler.type(lead, name)
        heeler.press(lead, "Enter")
        heeler.until_screen(lead, shown)

    command("/tree", "Session Tree")
    heeler.press(lead, "Up", "Enter")
    heeler.until_screen(lead, "Summarize")
    heeler.press(lead, "Enter")
    heeler.until_screen(lead, "Stop them first")

    command("/new", "Leave 1 open subagent")
    assert not heeler("status", child["id"])["orphaned"]
    heeler.press(lead, "Enter")
    heeler.until_run(child, orphaned=True, state="working")
    latch.open()
    heeler.until_run(child, state="closed", result="Found.", delivery="queued")
