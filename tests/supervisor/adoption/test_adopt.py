"""Listing and adopting conversations. `tests/agents/test_adoption.py` has the real CLIs."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

from support import conversations
from support.repos import git


def test_the_list_has_this_repositorys_conversations_whatever_else_is_stored(heeler):
    repo, home = heeler.repo, Path(heeler.environment["HOME"])
    claude, codex, pi = heeler.folder / "claude", home / "codex", heeler.folder / "pi"
    chosen = {"CLAUDE_CONFIG_DIR": claude, "CODEX_HOME": "~/codex", "PI_CODING_AGENT_DIR": pi}
    env = {name: str(value) for name, value in chosen.items()}
    (below := repo / "src é").mkdir()
    git(repo, "worktree", "add", own := heeler.folder / "own")
    git(repo, "init", nested := repo / "vendor")
    title = {"type": "custom-title", "customTitle": "Carts\x1b[2J"}
    padding = {"type": "assistant", "message": {"content": "x" * 2**21}}
    conversations.claude(claude, "c1", repo, "Hello.", padding, title, {"aiTitle": "No"}, age=1)
    torn = conversations.claude(claude, "c2", below, "Fix the\ntotal.", age=4)
    with torn.open("ab") as file:
        file.write(b'[1]\n\xff\xfe\n{"type": 3}\n' + b"[" * 100_000 + b'\n{"type": "us')
    os.utime(torn, (0, 0))
    conversations.codex(codex, "x1", own, "Tidy up.", age=2)
    conversations.pi(pi, "p1", repo / "gone", "Hi.", {"type": "session_info", "name": "Tax"}, age=3)
    conversations.claude(claude, "beside", f"{repo}-2", "Another repository.")
    conversations.claude(claude, "nested", nested, "A repository inside.")
    conversations.claude(claude, "--odd", repo, "An id that is an option.")
    conversations.claude(home / ".claude", "usual", repo, "Another account.")
    conversations.codex(codex, "helper", repo, "A subagent.", source={"subagent": "review"})
    torn.with_name("empty.jsonl").touch()
    torn.with_name("folder.jsonl").mkdir()
    os.mkfifo(torn.with_name("pipe.jsonl"))

    (locks := codex / "thread-writer-locks").mkdir()
    with (locks / "x1.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        listed = heeler("adopt", env=env, cwd=below)["conversations"]
        refusal = heeler.error("adopt", "x", env=env, code=3)

    assert [(c["id"], c["agent"], c["title"], c["cwd"], c["open"]) for c in listed] == [
        ("c1", "claude", "Carts", str(repo), False),
        ("x1", "codex", "Tidy up.", str(own), True),
        ("p1", "pi", "Tax", str(repo / "gone"), False),
        ("c2", "claude", "Fix the total.", str(below), False),
    ]
    assert "heeler fork x1" in refusal["next"]
    assert "c1, c2" in heeler.error("adopt", "c", env=env, code=2)["next"]
    assert heeler.error("adopt", "beside", env=env, code=2)["code"] == "unknown_conversation"
    assert heeler.error("adopt", "p1", env=env, code=3)["code"] == "no_folder"


def test_only_one_agent_at_a_time_has_an_adopted_conversation(heeler):
    conversations.stand_in(heeler)
    claude = Path(heeler.environment["HOME"], ".claude")
    (below := heeler.repo / "src").mkdir()
    (below / "draft").write_text("mine\n")
    transcript = conversations.claude(claude, "5f3a-77", below, "Fix the cart total.")
    before = transcript.read_bytes()

    run = heeler("adopt", "5f")
    heeler.until_screen(run, "given --resume 5f3a-77")
    assert (run["cwd"], run["worktree"], run["name"]) == (str(below), None, "fix-the-cart")
    assert run["id"] in heeler.error("adopt", "5f", code=3)["message"]
    assert [(c["open"], c["run"]) for c in heeler("adopt")["conversations"]] == [(True, run["id"])]
    assert heeler("stop", run["id"], "--discard-incomplete")["state"] == "closed"
    assert transcript.read_bytes() == before and (below / "draft").exists()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as users_own:
        (claude / "sessions").mkdir()
        (claude / f"sessions/{users_own.pid}.json").write_text(json.dumps({"sessionId": "5f3a-77"}))
        assert "heeler fork 5f3a-77" in heeler.error("adopt", "5f", code=3)["next"]
        assert heeler.error("revive", run["id"], code=3)["code"] == "open_elsewhere"

    again = heeler("adopt", "5f3a-77")
    assert again["id"] in heeler.error("revive", run["id"], code=3)["message"]
    ours = heeler("start", "--agent", "claude", "--profile", "lead")
    conversations.claude(claude, ours["conversation"], heeler.repo, "Begun by Heeler.")
    assert [each["id"] for each in heeler("adopt")["conversations"]] == ["5f3a-77"]
