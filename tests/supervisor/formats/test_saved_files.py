"""However an editor saved or a person pasted a file, it reads the same or the cause is named."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from heeler.recovery.errors import BadInput
from heeler.supervisor import config
from heeler.supervisor.lifecycle import constraints, packfile
from heeler.supervisor.plans import planfile
from heeler.supervisor.workflows import templatefile
from heeler.supervisor.workspaces import repo_config

ROOT = Path(__file__).parents[3]


def of_bytes(read, *more):
    return lambda file: read(file.name, file.read_bytes(), *more)


def pack(file):
    """Less its digest, which is of the exact bytes."""
    return packfile.read(file.name, file.read_bytes())._replace(digest="")


def example(name):
    return (ROOT / name).read_text(encoding="utf-8")


RULES = f"schema: {constraints.SCHEMA}\nglobal:\n  - Keep it open.\nphases:\n  plan: [Be brief.]\n"
YAML = {
    "plan.yaml": (of_bytes(planfile.read, config.Config()), example("examples/feature.yaml")),
    "cover.workflow.yaml": (
        of_bytes(templatefile.read, config.Config()),
        example("examples/workflows/cover-modules.workflow.yaml"),
    ),
    "pack.yaml": (pack, example("supervisor/lifecycle/pack.yaml")),
    "constraints.yaml": (of_bytes(constraints.read), RULES),
}
TOML = {
    "config.toml": (config.load, '[profiles.a]\nmodel = "m"\npreamble = """\nOne.\nTwo.\n"""\n'),
    repo_config.NAME: (
        lambda file: repo_config.read(file.parent, file.parent).worktree,
        '[worktree]\ncopy = [".env", "certs/"]\nsetup = """\nnpm ci\nmake\n"""\n',
    ),
}
FORMATS = YAML | TOML

HARMLESS = {
    "windows line ends": lambda source: source.replace("\n", "\r\n"),
    "old mac line ends": lambda source: source.replace("\n", "\r"),
    "mixed line ends": lambda source: source.replace("\n", "\r\n", 3),
    "a byte-order mark": lambda source: f"\ufeff{source}",
    "blank lines": lambda source: f"\n  \n{source}\n\n",
    "spaces after a line": lambda source: source.replace("\n", "  \n", 1),
    "a comment": lambda source: source.replace("\n", "  # café 犬\n", 1),
}


@pytest.fixture
def read(tmp_path):
    def read(name, change=str, encoding="utf-8"):
        reader, source = FORMATS[name]
        (file := tmp_path / name).write_bytes(change(source).encode(encoding))
        return reader(file)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*how):
        with pytest.raises(BadInput) as refused:
            read(*how)
        return refused.value.message

    return refusal


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("name", FORMATS)
def test_it_reads_the_same(read, name, change):
    assert read(name, HARMLESS[change]) == read(name)


@pytest.mark.parametrize("name", FORMATS)
def test_a_fence_or_another_encoding_is_named(refusal, name):
    assert "Markdown fence" in refusal(name, "```\n{}```\n".format)
    assert f"{name}:1: this is not UTF-8" in refusal(name, str, "utf-16")
    assert f"{name}:2: this is not UTF-8" in refusal(name, "\n# café\n{}".format, "cp1252")


@pytest.mark.parametrize("name", YAML)
def test_a_slip_in_yaml_is_named(read, refusal, name):
    assert read(name, "---\n{}".format) == read(name)
    assert "not tabs" in refusal(name, lambda source: source.replace("\n  -", "\n\t-", 1))
    assert "no-break space" in refusal(name, lambda source: source.replace(": ", ":\xa0", 2))
    assert f"{name}:1: " in refusal(name, lambda _: "")


@pytest.mark.parametrize("name", TOML)
def test_a_slip_in_toml_is_named(refusal, name):
    assert "no-break space" in refusal(name, lambda source: source.replace(" = ", "\xa0= ", 1))
    assert "curly" in refusal(name, lambda source: source.replace('"', "\u201c", 1))


def test_a_keyword_may_have_capitals_and_a_near_miss_gets_its_match(read, refusal):
    def gate_after(word):
        return "pack.yaml", lambda source: source.replace("after: plan", f"after: {word}")

    assert read(*gate_after("PLAN")) == read("pack.yaml")
    for word in ("plan.", "\uff50\uff4c\uff41\uff4e"):
        assert "Did you mean `plan`?" in refusal(*gate_after(word))


def test_a_windows_path_to_copy_is_refused_instead_of_matching_nothing(read, refusal):
    def copying(path):
        return repo_config.NAME, lambda source: source.replace('"certs/"', f"'{path}'")

    assert read(*copying("a/b")) == replace(read(repo_config.NAME), copy=(".env", "a/b"))
    assert ":2: In `a\\b`, separate folders with /." in refusal(*copying("a\\b"))


def test_a_command_with_a_no_break_space_fails_with_that_cause(heeler):
    pasted = "git\xa0status"
    steps = heeler.run_plan(
        *({"name": key, "run": "true", key: pasted} for key in ("verify", "guard")), code=5
    )
    (heeler.repo / repo_config.NAME).write_text(
        f'[worktree]\nsetup = "{pasted}"\n', encoding="utf-8"
    )
    heeler("trust")
    set_up = heeler.error("start", "--agent", "shell", "true", code=1)["message"]
    for said in (set_up, *(step["reason"] for step in steps.values())):
        assert "exited 127. It has a no-break space." in said
