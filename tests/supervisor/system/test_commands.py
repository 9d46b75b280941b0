"""A command that hangs is ended and named, and one that is only slow is left alone."""

import asyncio
import sys

import pytest

from heeler.supervisor import peers
from heeler.supervisor.system import commands, interruptions
from heeler.supervisor.system.git.command import Git
from heeler.supervisor.system.interruptions import BrokenOff
from support.heeler import alive
from support.repos import commit, git, hook
from support.waiting import until


def test_git_is_ended_with_a_filter_that_hangs_and_leaves_no_lock(heeler, monkeypatch):
    commit(heeler.repo, {".gitattributes": "new filter=stuck\n"})
    (heeler.repo / "new").write_text("text")
    pid = heeler.folder / "pid"
    # `timeout` would leave git's process group in the same way.
    stray = f"import os, time; os.setpgid(0, 0); print(os.getpid(), file=open('{pid}', 'w'))"
    git(
        heeler.repo,
        "config",
        "filter.stuck.clean",
        f'{sys.executable} -c "{stray}; time.sleep(999)"',
    )
    monkeypatch.setattr(peers, "SILENT_SECONDS", 2)

    with pytest.raises(BrokenOff, match=r"`git add` \(pid \d+, in `.+`\) did nothing for 2 s"):
        asyncio.run(Git(heeler.repo, heeler.environment).succeeds("add", "new"))

    assert not (heeler.repo / ".git/index.lock").exists()
    until(lambda: not alive(int(pid.read_text())), "the filter's end")


def test_of_a_hook_that_floods_only_the_end_is_kept_and_that_is_text(heeler):
    hook(heeler.repo, "post-checkout", r"seq 500000; printf '\033[31mNo key.\033[m'; exit 1")
    repo, command = Git(heeler.repo, heeler.environment), ("hook", "run", "post-checkout")

    done = asyncio.run(repo.attempt(*command))

    assert len(done.err) < 2**17
    said = repo.failure(command, done).message
    assert said.endswith("\n500000\nNo key.") and len(said) < 2**14


def test_only_a_hurried_scope_breaks_a_command_off_and_then_starts_no_more(monkeypatch):
    monkeypatch.setattr(interruptions, "GRACE_SECONDS", 0)

    def run(script, timeout=60):
        return commands.run(["/bin/sh", "-c", script], cwd="/", environment={}, timeout=timeout)

    async def story():
        with interruptions.scope():
            assert (await run("sleep 0.7; echo done")).out == b"done\n"
        with interruptions.scope(lambda: True):
            for script in ("sleep 999", "true"):
                with pytest.raises(BrokenOff, match=r"`sleep 999` \(pid \d+\) was broken off"):
                    await run(script)
        assert (await run("sleep 999", timeout=0.1))[::3] == (137, True)

    asyncio.run(story())
