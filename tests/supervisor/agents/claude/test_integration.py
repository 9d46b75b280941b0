"""Integration keeps the rest of the user's files, and can be undone exactly."""

import json

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.agents.claude.integration import wanted_files

OWN_HOOK = {"type": "command", "command": "say 犬"}
SETTINGS = {
    "hooks": {"Stop": [{"hooks": [OWN_HOOK]}], "PreToolUse": []},
    "permissions": {"allow": ["Bash(make *)"], "deny": []},
    "model": "opus",
}


@pytest.fixture
def settings(tmp_path):
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude/settings.json"


def integrate(home, remove=False, **environment):
    wanted = wanted_files({"HOME": str(home), **environment}, remove=remove)
    for file, content in wanted.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True) if content is None else file.write_text(content)
    return {file: file.read_text() for file in home.rglob("*") if file.is_file()}


@pytest.mark.parametrize(("indent", "end"), [(2, "\n"), (4, ""), ("\t", "\n"), (None, "")])
def test_is_repeatable_and_undone_exactly(tmp_path, settings, indent, end):
    state = {"mcpServers": {"own": {"command": "own"}}, "history": ["half \ud83d"]}
    before = {
        settings: json.dumps(SETTINGS, indent=indent, ensure_ascii=False) + end,
        tmp_path / ".claude.json": json.dumps(state, indent=indent) + end,
    }
    for file, content in before.items():
        file.write_text(content)

    installed = integrate(tmp_path)

    assert json.loads(installed[settings])["hooks"]["Stop"][0] == {"hooks": [OWN_HOOK]}
    assert list(json.loads(installed[tmp_path / ".claude.json"])["mcpServers"]) == ["own", "heeler"]
    assert integrate(tmp_path) == installed
    assert integrate(tmp_path, remove=True) == integrate(tmp_path, remove=True) == before


def test_follows_claude_config_dir_and_leaves_no_file_behind(tmp_path):
    moved = {"CLAUDE_CONFIG_DIR": str(tmp_path / "moved")}
    names = {str(file.relative_to(tmp_path / "moved")) for file in integrate(tmp_path, **moved)}
    assert names >= {"settings.json", ".claude.json", "skills/heeler-subagents/SKILL.md"}
    assert integrate(tmp_path, remove=True, **moved) == {}


def test_adds_the_workflow_command_unless_the_user_has_one(tmp_path):
    command = tmp_path / ".claude/commands/workflow.md"
    assert "workflow $ARGUMENTS" in integrate(tmp_path)[command]
    command.write_text("Mine.")
    assert integrate(tmp_path)[command] == integrate(tmp_path, remove=True)[command] == "Mine."


def test_replaces_the_hooks_of_another_python(tmp_path, settings):
    installed = integrate(tmp_path)
    settings.write_text(installed[settings].replace('"command": "', '"command": "/old'))
    assert integrate(tmp_path) == installed


def test_keeps_a_hook_that_the_user_put_beside_heelers(tmp_path, settings):
    table = json.loads(integrate(tmp_path)[settings])
    table["hooks"]["Stop"][0]["hooks"].append(OWN_HOOK)
    settings.write_text(json.dumps(table))
    left = json.loads(integrate(tmp_path, remove=True)[settings])
    assert left == {"hooks": {"Stop": [{"hooks": [OWN_HOOK]}]}}


@pytest.mark.parametrize(
    "content", ["{,}", "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', '{"permissions": null}']
)
def test_refuses_settings_that_it_cannot_read(tmp_path, settings, content):
    settings.write_text(content)
    with pytest.raises(BadInput, match=r"settings\.json"):
        integrate(tmp_path)
