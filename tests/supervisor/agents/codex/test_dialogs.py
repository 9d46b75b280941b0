"""Which of Codex's questions a profile's `allow` answers, and how the others are worded."""

import shlex

import pytest

from heeler.supervisor.agents.codex import dialogs

ALLOW = ("git commit", "pytest", "")


def question(script, folder, shell="/bin/bash", **more):
    params = {"command": shlex.join([shell, "-lc", script]), "cwd": str(folder), **more}
    return {"method": "item/commandExecution/requestApproval", "params": params}


@pytest.mark.parametrize(
    "script",
    [
        "pytest",
        "pytest -k 'a or b' tests/test_ä.py::one",
        'git commit -m "Mend it; twice (really)"',
        "git commit -m 'Cost: $5\n\nA body.'",
        "pytest -q && git commit -am done",
    ],
)
def test_plain_uses_of_an_allowed_command_need_no_asking(script, tmp_path):
    assert dialogs.allowed(question(script, tmp_path / "inside"), ALLOW, tmp_path, None)


@pytest.mark.parametrize(
    "script",
    [
        *(f"pytest{joint}touch x" for joint in ("; ", "\n", " && ", "&&", " & ", " | ", " || ")),
        *("pytest > x", "pytest $(touch x)", "pytest `touch x`", 'pytest "$(touch x)"'),
        *("pytest <(touch x)", "pytest '", "pytest \\'; touch x; \\'", "pytest *", "pytest &&"),
        *("pytests", "./pytest", "PATH=. pytest", "git push", "git -c a=b commit", "git", ""),
    ],
)
def test_anything_else_is_left_to_a_person(script, tmp_path):
    assert not dialogs.allowed(question(script, tmp_path), ALLOW, tmp_path, None)


def test_an_allowed_command_is_asked_about_elsewhere_or_in_a_strange_shell(tmp_path):
    def allowed(folder=tmp_path, **more):
        return dialogs.allowed(question("pytest", folder, **more), ALLOW, tmp_path, "/opt/fish")

    (tmp_path / "way-out").symlink_to(tmp_path.parent)

    assert allowed(shell="/opt/fish")
    assert not allowed(shell=f"{tmp_path}/bash")
    assert not allowed(tmp_path.parent)
    assert not allowed(tmp_path / "way-out")
    assert not allowed(kind="writeStdin")


@pytest.mark.parametrize(
    ("method", "params", "words"),
    [
        (
            "item/commandExecution/requestApproval",
            {"command": "/bin/bash -lc 'make deploy'", "reason": "It needs the network."},
            "Run `make deploy`? It needs the network.",
        ),
        ("item/fileChange/requestApproval", {"reason": None}, "Make these edits?"),
        ("item/permissions/requestApproval", {}, "Grant more permissions?"),
        ("item/tool/requestUserInput", {"questions": [{"question": "Which?"}]}, "Which?"),
        ("item/tool/requestUserInput", {"questions": [], "isBlocking": False}, None),
        ("mcpServer/elicitation/request", {"message": "Sign in?"}, "Sign in?"),
        ("item/tool/call", {}, None),
    ],
)
def test_a_question_is_worded_only_if_it_waits_for_a_person(method, params, words):
    assert dialogs.wording({"method": method, "params": params}) == words
