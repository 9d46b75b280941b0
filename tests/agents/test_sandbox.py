"""What a worker's sandboxed shell can do with git, and with `heeler`."""

import shutil
import subprocess

import pytest

from support.model import Say, Shell
from support.repos import commit, git

pytestmark = pytest.mark.agents

# As git-lfs does, it keeps the content in the shared git folder, and commits only a pointer.
STORE = 'd="$(git rev-parse --git-common-dir)/lfs/objects"; mkdir -p "$d" && cat >"$d/x" && echo x'


@pytest.fixture
def refs(heeler):
    """In a reftable where git is new enough, and else in files that have no logs yet."""
    migrate = ["git", "-C", heeler.repo, "refs", "migrate", "--ref-format=reftable"]
    if subprocess.run(migrate, capture_output=True).returncode:
        shutil.rmtree(heeler.repo / ".git/logs")
    heeler.environment["PATH"] = f"{heeler.folder / 'programs'}:{heeler.environment['PATH']}"


@pytest.mark.thorough(but="claude codex pi gemini")
def test_a_worker_commits_large_files_and_is_told_its_tools(cli, refs, heeler, script, model):
    shared = heeler.repo / ".git"
    commit(heeler.repo, {".gitattributes": "*.bin filter=lfs\n"})
    git(heeler.repo, "config", "filter.lfs.required", "true")
    if real := shutil.which("git-lfs"):
        (heeler.folder / "programs/git-lfs").symlink_to(real)
        git(heeler.repo, "config", "filter.lfs.process", "git-lfs filter-process")
    else:
        git(heeler.repo, "config", "filter.lfs.clean", STORE)
    (shared / "git-crypt").mkdir()
    script.on(
        "LARGE",
        Shell("echo big > a.bin && git add a.bin && git commit -m Large"),
        Shell(f"sh -c 'echo x > {shared}/hooks/stray; echo \\# stray >> {shared}/config'"),
        Shell("heeler step show"),
        Say("Done."),
    )

    heeler.start_plan({"name": "a", "prompt": "LARGE", "agent": cli})

    def results(request):
        return [each.text for each in request.messages if each.role == "tool"]

    committed, _, shown = results(model.wait_for(lambda request: len(results(request)) == 3))
    assert git(heeler.repo, "log", "-1", "--format=%s", "heeler/work/a") == "Large", committed
    assert [each.read_text() for each in shared.glob("lfs/objects/**/*") if each.is_file()] == [
        "big\n"
    ]
    assert not (shared / "hooks/stray").exists() and "stray" not in (shared / "config").read_text()
    assert "working" in shown or "Call the `step_show` tool" in shown
