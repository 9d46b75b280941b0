import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor import config

CLEAN = """\
default_agent = "mine"

[agents.mine]
command = ["my-agent", "{prompt_file}"]

[profiles.reviewer]
agent = "mine"
access = "read"

[profiles.scout]
preamble = '''
Be brief.
Café.'''

[limits]
live_runs = 3
"""


@pytest.fixture
def load(tmp_path):
    def load(source):
        (tmp_path / "config.toml").write_bytes(source.encode())
        return config.load(tmp_path / "config.toml")

    return load


def test_the_file_adds_to_the_defaults(load, tmp_path):
    defaults, loaded = config.load(tmp_path / "absent.toml"), load(CLEAN)
    assert loaded.default_agent == "mine"
    assert loaded.agents["mine"].command == ("my-agent", "{prompt_file}")
    assert (loaded.profile("reviewer").agent, loaded.profile("reviewer").access) == ("mine", "read")
    assert loaded.profile("scout").preamble == "Be brief.\nCafé."
    assert loaded.profile("scout").access == "read"
    assert loaded.profile("worker") == defaults.profile("worker")
    assert (loaded.limits.live_runs, loaded.limits.working_steps) == (3, 8)
    assert defaults.limits.live_runs == 64


def test_a_file_from_windows_reads_the_same(load):
    assert load("\ufeff" + CLEAN.replace("\n", "\r\n")) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("default_agent", "default-agent", ":1: Unknown key `default-agent`. Did you mean `defa"),
        ("[limits]", "[limit]", ":15: Unknown key `limit`. Did you mean `limits`?"),
        ("access", "acess", ":8: Unknown key `acess`. Did you mean `access`?"),
        ('"read"', '"all"', ":8: `profiles.reviewer.access`"),
        ("= 3", "= 0", ":16: `limits.live_runs`"),
        ('["my-agent", "{prompt_file}"]', '"my-agent"', ":4: `agents.mine.command`"),
        ('["my-agent", "{prompt_file}"]', "[]", ":4: `agents.mine.command`"),
        ("[agents.mine]", "[agents]", ":4: `agents.command` must be a table"),
        ("= 3", "3", "line 16"),
        ("= 3", "= " + "[" * 5000, "config.toml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_refused_with_its_line(load, old, new, said):
    with pytest.raises(BadInput) as refusal:
        load(CLEAN.replace(old, new))
    assert said in refusal.value.message
