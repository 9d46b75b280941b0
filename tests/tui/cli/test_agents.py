"""`heeler integrate`, on the user's own files."""

import pytest

SAVED = {
    "codex": (".codex/config.toml", 'model = "mine"\n'),
    "claude": (".claude/settings.json", '{\n  "model": "mine"\n}\n'),
}


@pytest.mark.parametrize("agent", SAVED)
def test_settings_from_a_windows_editor_are_changed_once(heeler, agent):
    name, content = SAVED[agent]
    file = heeler.folder / "user" / name
    file.parent.mkdir()
    file.write_text(content, encoding="utf-8-sig", newline="\r\n")
    assert str(file) in heeler("integrate", agent, "--yes")["changed"]
    assert heeler("integrate", agent, "--yes")["changed"] == []
    heeler("integrate", agent, "--remove", "--yes")
    assert file.read_text() == content
