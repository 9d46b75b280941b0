"""Real git repositories for tests, untouched by the configuration of whoever runs them."""

import atexit
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

GIT_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, **GIT_ENVIRONMENT}
    done = subprocess.run(
        ["git", "-C", folder, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Change files"):
    for name, content in files.items():
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / name).write_text(content)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def pad(repo, files=()):
    """Commit these with enough others for Heeler to check steps out ahead of time."""
    return commit(repo, {**{f"pad/{number}": "" for number in range(1000)}, **dict(files)})


@cache
def _template(branch):
    """Copying a repository is several times quicker than having git make one."""
    folder = Path(tempfile.mkdtemp(prefix="repository-"))
    atexit.register(shutil.rmtree, folder)
    git(folder, "init", "--initial-branch", branch)
    # Or each commit would start another git, to find that there is nothing to do.
    git(folder, "config", "maintenance.auto", "false")
    commit(folder, {"README.md": "A shop.\n", ".gitignore": ".env\nnode_modules/\n"}, "Begin")
    return folder


def make_repo(folder, branch="main"):
    return shutil.copytree(_template(branch), folder, ignore=shutil.ignore_patterns("*.sample"))


def files_on(repo, revision):
    return set(
        git(repo, "-c", "core.quotePath=false", "ls-tree", "-r", "--name-only", revision).split(
            "\n"
        )
    )


def worktrees(repo):
    """The linked ones."""
    lines = git(repo, "worktree", "list", "--porcelain").split("\n")
    return [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")][1:]


def hook(repo, name, script):
    file = Path(repo, ".git/hooks", name)
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o700)
    return file


def commits(name, content="x"):
    """A script that commits one file."""
    return f"echo {content} > {name} && git add {name} && git commit -qm 'Add {name}'"


def commit_step(name, *needs, **keys):
    """A step that commits a file of its own name."""
    return {"name": name, "needs": list(needs), "run": commits(name), **keys}


def needs_git(*oldest):
    """Marks a test of something that older versions of git do not have."""
    import pytest  # The benchmarks use this module, and have no pytest.

    found = tuple(map(int, re.findall(r"\d+", git(".", "--version"))[:2]))
    return pytest.mark.skipif(found < oldest, reason=f"it needs git {oldest[0]}.{oldest[1]}")
