"""What is uncommitted on a host comes home as a draft."""

from pathlib import Path

from support.hosts import Box
from support.repos import git


def test_a_worktree_that_cannot_be_read_does_not_pass_for_one_with_no_changes(heeler):
    Box(heeler)
    run = heeler.until_run(heeler.shell("echo x > loose", "--host", "box"), state="retained")
    Path(git(run["cwd"], "rev-parse", "--absolute-git-dir"), "index").write_text("damaged")

    [warning] = heeler("diff", run["id"])["warnings"]

    assert "On box: git status failed" in warning
