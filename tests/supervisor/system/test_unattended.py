"""Scripts and commands wait for no editor or pager, and know only their own terminal."""

import os
import subprocess

import pytest

from heeler.supervisor.system import unattended
from support.repos import GIT_ENVIRONMENT, commit, git, make_repo

REWORD = "perl -pi -e s/Begin/Reworded/"


@pytest.fixture
def amend(tmp_path):
    """Runs a script that may edit the last commit, and gives its exit code and that subject."""
    repo = make_repo(tmp_path / "shop")

    def run(script="git commit --amend", **variables):
        given = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **GIT_ENVIRONMENT, **variables}
        environment = given | unattended.variables(given)
        done = subprocess.run(
            ["sh", "-c", script], cwd=repo, env=environment, stdin=subprocess.DEVNULL, timeout=120
        )
        return done.returncode, git(repo, "log", "-1", "--format=%s")

    return run


@pytest.mark.parametrize(
    ("script", "variables"),
    [
        ("git commit --amend", {"GIT_EDITOR": "/opt/bin/nvim -f +startinsert"}),
        ("git config core.editor 'code --wait'; git commit --amend", {}),
        ("git rebase -i --root", {"GIT_SEQUENCE_EDITOR": "nano"}),
        ("$VISUAL file && $EDITOR file", {"VISUAL": "emacs -nw"}),
    ],
)
def test_an_editor_that_needs_a_person_leaves_the_text_as_it_is(amend, script, variables):
    assert amend(script, **variables) == (0, "Begin")


@pytest.mark.parametrize(
    ("script", "variables"),
    [
        ("git commit --amend", {"GIT_EDITOR": REWORD}),
        ("git commit --amend", {"EDITOR": REWORD}),
        (f"EDITOR='{REWORD}' git commit --amend", {"EDITOR": "vim"}),
        (f"git -c core.editor='{REWORD}' commit --amend", {}),
        ("git -c sequence.editor='perl -pi -e s/^pick/r/' rebase -i --root", {"EDITOR": REWORD}),
    ],
)
def test_an_editor_that_needs_nobody_still_edits(amend, script, variables):
    assert amend(script, **variables) == (0, "Reworded")


@pytest.mark.parametrize("editor", ["true", "vim -es -c wq", "emacs --batch", "/my/editor"])
def test_a_deliberate_setting_keeps_its_value(editor):
    changes = unattended.variables({"EDITOR": editor, "VISUAL": editor})
    assert not {"EDITOR", "VISUAL"} & changes.keys()


def test_an_unknown_editor_that_waits_is_stopped(monkeypatch, capsys):
    monkeypatch.setattr(unattended, "_SECONDS_TO_EDIT", 0)
    assert unattended._edit("GIT_EDITOR", "sleep", "600") == 1
    assert "`sleep` was stopped" in capsys.readouterr().err


def test_a_script_and_its_checks_finish_with_nobody_at_the_terminal(heeler):
    git(heeler.repo, "switch", "-c", "side")
    commit(heeler.repo, {"side": "x\n" * 500})
    git(heeler.repo, "switch", "main")
    git(heeler.repo, "config", "core.editor", "vim")
    git(heeler.repo, "config", "pager.show", "less")
    script = """set -e
        git merge --no-ff side
        git show side --; seq 500 | $PAGER; seq 500 | $AWS_PAGER
        if git -c core.editor='sh -c "read x </dev/tty"' commit --amend; then exit 1; fi
        test "$GPG_TTY ${SSH_TTY-none} $PORT_TTY" = "$(tty) none /dev/ttyUSB0"
    """
    verify = 'test "${GPG_TTY-none}" = none && git rebase -i HEAD'
    plan = heeler.plan_file({"name": "a", "run": script, "guard": verify, "verify": verify})
    env = {"GPG_TTY": "/dev/pts/999", "SSH_TTY": "/dev/pts/999", "PORT_TTY": "/dev/ttyUSB0"}
    env |= {"PAGER": "less", "AWS_PAGER": "less"}
    [step] = heeler("plan", "run", plan, "--wait", env=env)["steps"]
    assert step["status"] == "verified"
    assert git(heeler.repo, "log", "-1", "--format=%s", "heeler/work/a").startswith("Merge branch")


def test_a_configured_agents_git_opens_no_editor_but_its_own_setting_stays(heeler):
    heeler.agent("mine", "git commit -q --amend --allow-empty 2>/dev/null && echo $EDITOR")
    run = heeler("start", "--agent", "mine", "--wait", "Go.", env={"EDITOR": "vim"})
    assert run["result"] == "vim"
