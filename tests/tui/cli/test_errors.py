"""Every error has an exit code, a cause, and one JSON object for a script."""

import json

from heeler.supervisor.api.declaration import OPERATIONS
from heeler.tui.cli.commands import heeler as program


def refusal(heeler, *arguments, code=2):
    done = heeler.cli(*arguments, "--json", code=code)
    error = json.loads(done.stdout)["error"]
    assert done.stderr.splitlines() == [error["message"], *filter(None, [error["next"]])]
    return error["code"], done.stderr


def test_bad_usage_is_refused_without_a_supervisor(heeler):
    for arguments, code, words in [
        (["statsu"], "usage", "Did you mean `status`?"),
        (["plan", "valdiate"], "usage", "Did you mean `validate`?"),
        (["stop"], "usage", "heeler stop --help"),
        (["wait", "x", "--timeout", "soon"], "usage", "--timeout"),
        (["wait", "x", "--timeout", "nan"], "usage", "not a number of seconds"),
        (["start", "--timeout", "1"], "usage", "needs --wait"),
        (["step", "done", "--metadata", "[1]"], "usage", "not a JSON object"),
        (["plan", "run", "absent.yaml"], "unreadable_file", "absent.yaml"),
        (["report", "--state", "working"], "no_run", "inside a run's pane"),
        ([], "no_terminal", "heeler status"),
    ]:
        found, said = refusal(heeler, *arguments)
        assert found == code
        assert words in said
    assert not heeler.supervisor_listens()
    assert heeler.cli("statsu", code=2).stdout == ""


def test_an_unknown_name_is_refused_with_the_nearest_one(heeler):
    heeler.configure('[agents.gone]\ncommand = ["no-such-program"]')
    heeler.start_plan({"name": "review", "gate": "human"})
    for arguments, code, words in [
        (["status", "nobody"], "unknown_run", "heeler status --all"),
        (["plan", "status", "wrok"], "unknown_plan", "Did you mean `work`?"),
        (["approve", "work/reveiw"], "unknown_step", "Did you mean `review`?"),
        (["step", "done"], "no_step", "PLAN/STEP"),
        (["start", "--agent", "shel"], "unknown_agent", "Did you mean `shell`?"),
        (["start", "--agent", "gone"], "agent_missing", "no-such-program"),
        (["start", "--profile", "scuot"], "unknown_profile", "Did you mean `scout`?"),
        (["start", "--agent", "shell", "--base=--all"], "unknown_base", "`--all`"),
    ]:
        found, said = refusal(heeler, *arguments)
        assert found == code
        assert words in said
    assert heeler("status", "--all")["runs"] == []


def test_every_command_has_help_and_takes_json():
    for name, operation in OPERATIONS.items():
        if not operation.internal:
            command, context = program, program.make_context("heeler", [])
            words = name.split()
            while words:
                _, command, words = command.resolve_command(context, words)
            assert "--json" in command.get_help(context), name


def test_a_home_that_is_a_file_is_named(heeler):
    file = str(heeler.repo / "README.md")
    assert file in heeler.error("status", env={"HEELER_HOME": file}, code=1)["message"]


def test_json_may_be_asked_for_after_any_word_of_a_command(heeler):
    for words in ("--json plan list", "plan --json list", "plan list --json"):
        assert json.loads(heeler.cli(*words.split()).stdout)["plans"] == []
    assert "Missing command" in refusal(heeler, "plan")[1]


def test_a_number_past_every_event_gives_none(heeler):
    assert heeler("events", "--after", 10**30)["events"] == []
