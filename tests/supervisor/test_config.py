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
        (
            "[limits]",
            'env = {"A=B" = "c"}\n[limits]',
            ":15: `A=B` cannot be the name of a variable",
        ),
        (
            "[limits]",
            '[profiles.x.env]\nA = "#["\n"" = "c"\n[limits]',
            ":17: `` cannot be the name",
        ),
        ("[limits]", 'env.A = "b"\nenv."A\\nB" = "c"\n[limits]', ":16: `A\nB` cannot be the name"),
        ("[limits]", 'env.A = "b"\nenv."\\u0000" = "c"\n[limits]', ":16: `profiles.scout.env.␀`"),
        (
            "[limits]",
            'env.A = "b"\nenv.B = "\\u0000"\n[limits]',
            ":16: `profiles.scout.env.B` must",
        ),
        ("[limits]", 'env.A = "b"\nenv.B = 1\n[limits]', ":16: The value of the variable `B`"),
        ("[limits]", 'args = [\n"a",\n"\\u0000"]\n[limits]', ":15: `profiles.scout.args` must not"),
        ("[limits]", 'allow = [" "]\n[limits]', ":15: Each entry of `allow`"),
        ("[limits]", '[cockpit]\nnotify = [""]\n[limits]', ":16: `cockpit.notify` must begin"),
        ('"my-agent"', '""', ":4: `agents.mine.command` must begin with a program"),
        ("Café.'''", "access = 1'''\naccess = 1", ":14: `profiles.scout.access`"),
        ("= 3", "3", "line 16"),
        ("= 3", "= " + "[" * 5000, "config.toml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_refused_with_its_line(load, old, new, said):
    with pytest.raises(BadInput) as refusal:
        load(CLEAN.replace(old, new))
    assert said in refusal.value.message
