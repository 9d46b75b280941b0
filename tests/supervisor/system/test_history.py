"""Which commits a worktree made, and which it builds on."""

import asyncio
import os

from heeler.supervisor.system.git import history
from heeler.supervisor.system.git.command import Git
from support.repos import commit, git, make_repo


def test_the_short_way_answers_only_for_work_that_took_nothing_in(tmp_path):
    repo, tree = make_repo(tmp_path / "shop"), tmp_path / "tree"
    base = commit(repo, {"base": str(tmp_path)})
    git(repo, "worktree", "add", "-b", "work", tree)

    def made(*had):
        asking, head = Git(tree, {"PATH": os.environ["PATH"]}), git(tree, "rev-parse", "HEAD")
        return asyncio.run(history.only_made_in(asking, ["HEAD"], had, head))

    assert made(base) == []
    first, second = commit(tree, {"a": ""}), commit(tree, {"b": ""})
    assert made(base) == [first, second]
    third, theirs = commit(tree, {"c": ""}), commit(repo, {"theirs": ""})
    assert made(second, base, theirs) == [third]
    assert history.known_to_contain(third, base)
    assert not history.known_to_contain(third, theirs)

    git(tree, "merge", "-m", f"{history.OWN_MERGE} heeler/work/a", theirs)
    commit(tree, {"d": ""})
    assert made(base, theirs) is None
    git(tree, "rebase", theirs)
    assert made(base) is None
    git(tree, "reset", "--hard", base)
    assert made(first) is None
