"""What `heeler integrate codex` does to a user's settings."""

import sys
import tomllib

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.agents.codex.adapter import Codex

SETTINGS = {
    "plain": '# Mine.\nmodel = "m"  # The best.\n',
    "patient": "mcp_optional_startup_grace_ms = 0\n",
    "windows": 'model = "m"\r\n\r\n[tui]\r\ntheme = "dark"\r\n',
    "tables": """\
[mcp_servers.docs]
command = "docs"

[[hooks.Stop]]
[[hooks.Stop.hooks]]
type = "command"
command = "chime"

# Where I work.
[projects."/work"]
trust_level = "trusted"

[hooks.state."/elsewhere:stop:0:0"]
trusted_hash = "sha256:1"

[mcp_servers.more]
command = "more"
""",
    "inline": """\
mcp_servers = { docs = { command = "docs" } }
hooks = { Stop = [{ hooks = [{ type = "command", command = "chime" }] }] }
""",
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / ".codex").mkdir()
    return tmp_path / ".codex/config.toml"


def integrate(file, *, remove=False, **environment):
    wanted = Codex().integration({"HOME": str(file.parents[1]), **environment}, remove=remove)
    if wanted[file] is None:
        file.unlink(missing_ok=True)
    else:
        file.write_bytes(wanted[file].encode())
    return wanted[file]


@pytest.mark.parametrize("style", SETTINGS)
def test_it_adds_to_the_settings_once_and_removal_restores_them(file, style):
    before = SETTINGS[style]
    file.write_bytes(before.encode())

    after = integrate(file)

    old, new = tomllib.loads(before), tomllib.loads(after)
    assert new["mcp_servers"].pop("heeler")["args"][-1] == "--integrated"
    assert new["mcp_servers"] == old.get("mcp_servers", {})
    assert new["hooks"]["Stop"][:-1] == old.get("hooks", {}).get("Stop", [])
    assert f"{file}:stop:{len(new['hooks']['Stop']) - 1}:0" in new["hooks"]["state"]
    assert new.get("model") == old.get("model")
    assert integrate(file) == after
    restored = integrate(file, remove=True)
    # An inline table may keep some spaces.
    assert restored.split() == before.split() if style == "inline" else restored == before
    assert integrate(file, remove=True) == restored


def test_a_file_that_it_made_is_removed(file):
    assert integrate(file)
    assert integrate(file, remove=True) is None


def test_another_python_replaces_the_first(file, monkeypatch):
    first, python = integrate(file), sys.executable
    monkeypatch.setattr(sys, "executable", "/other/python")

    second = integrate(file)

    assert python not in second
    assert len(second.splitlines()) == len(first.splitlines())


def test_a_hook_that_the_user_added_later_stays_trusted_after_removal(file):
    mine = '[[hooks.Stop]]\nhooks = [{type = "command", command = "chime"}]\n'
    file.write_text(f'{integrate(file)}{mine}[hooks.state."{file}:stop:1:0"]\ntrusted_hash = "x"\n')

    left = tomllib.loads(integrate(file, remove=True))

    assert left["hooks"].pop("state") == {f"{file}:stop:0:0": {"trusted_hash": "x"}}
    assert left == tomllib.loads(mine)


def test_a_hook_that_the_user_put_in_heelers_group_is_kept(file):
    mine = '[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "chime"\n'
    file.write_text(integrate(file).replace("[[hooks.Stop]]\n", f"[[hooks.Stop]]\n{mine}"))

    integrate(file)
    left = tomllib.loads(integrate(file, remove=True))

    assert left["hooks"]["Stop"] == [{"hooks": [{"type": "command", "command": "chime"}]}]


def test_it_passes_on_the_names_of_keys_and_never_their_values(file):
    file.write_text('[mcp_servers.heeler]\nenv_vars = ["MINE"]\n')

    moved = dict.fromkeys(["GEMINI_CLI_HOME", "OPENCODE_CONFIG", "XDG_DATA_HOME"], "/elsewhere")
    after = integrate(file, GROQ_API_KEY="hush", CODEX_THREAD_ID="1", EDITOR="vi", **moved)

    names = set(tomllib.loads(after)["mcp_servers"]["heeler"]["env_vars"])
    assert {"MINE", "GROQ_API_KEY", "HEELER_HOME", "ANTHROPIC_API_KEY", *moved} <= names
    assert not {"CODEX_THREAD_ID", "EDITOR"} & names
    assert "hush" not in after


@pytest.mark.parametrize("remove", [False, True])
@pytest.mark.parametrize(
    "content", [b"model = ", b"hooks = 1", b"mcp_servers = []", b"[hooks]\nStop = 1", b"\xff"]
)
def test_settings_that_make_no_sense_are_refused_by_name(file, content, remove):
    file.write_bytes(content)

    with pytest.raises(BadInput, match=r"config\.toml"):
        integrate(file, remove=remove)


def test_dotted_keys_that_a_new_table_would_capture_are_refused(file):
    file.write_text('mcp_servers.docs.command = "docs"\nhooks.state = {}\nmodel = "m"\n')

    with pytest.raises(BadInput, match="headers"):
        integrate(file)
