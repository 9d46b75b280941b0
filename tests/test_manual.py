"""The manual says what the code does."""

import re
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

import pytest

from heeler.recovery.residue import ResidueClass
from heeler.supervisor import config
from heeler.supervisor.api.mcp.schemas import TOOLS
from heeler.supervisor.formats import toml
from heeler.supervisor.lifecycle import constraints
from heeler.supervisor.model.deliveries import DELIVERY_TRANSITIONS
from heeler.supervisor.model.runs import RUN_TRANSITIONS
from heeler.supervisor.model.steps import STEP_TRANSITIONS
from heeler.supervisor.plans import planfile
from heeler.supervisor.workspaces import repo_config
from support.repos import files_on, git
from support.stages import Job

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_reference_is_fresh():
    printed = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "scripts/reference.py"])
    assert page("docs/reference.md") == printed.decode(), "Run `make docs`."


def test_every_link_leads_to_a_file_and_heading():
    def leads(source, target, anchor):
        file = source.parent / target if target else source
        if not (anchor and file.exists()):
            return file.exists()
        headings = re.findall(r"^#+ (.*)", page(file).lower(), re.MULTILINE)
        return anchor in (re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings)

    links = [
        (source, *link)
        for source in PAGES
        for link in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page(source))
    ]
    assert links
    assert [link for link in links if not leads(*link)] == []


def test_every_command_and_option_that_is_named_exists():
    sections = re.findall(
        r"### `heeler ([a-z -]*[a-z])(.*?)(?=\n#)", page("docs/reference.md"), re.S
    )
    options = {name: {"--json", *re.findall(r"\| `(--[\w-]+)", rest)} for name, rest in sections}
    groups = {name.split()[0]: set() for name in options}
    options["bridge"] = set()  # Only ssh runs it, so the reference leaves it out.

    def exists(line):
        words = re.sub(r'".*?"', "", line).split()
        name = " ".join(words[:2]) if " ".join(words[:2]) in options else words[0]
        known = options.get(name, groups.get(line))
        return known is not None and known >= {word for word in words if re.match(r"--\w", word)}

    named = [
        line.strip()
        for source in [*PAGES, *ROOT.glob("supervisor/**/SKILL.md")]
        for line in re.findall(r"(?:`|^|^\$ )heeler ([a-z][^`#\n]*)", page(source), re.MULTILINE)
    ]
    assert named
    assert [line for line in named if not exists(line)] == []


@pytest.mark.parametrize(
    "name", ["README.md", "docs/everyday.md", "docs/tutorial.md", "docs/living-plans.md"]
)
def test_its_plans_are_valid(name):
    sources = blocks("yaml", page(name))
    assert [planfile.read(name, source.encode(), config.Config()) for source in sources]


def test_the_tutorial_can_be_followed_word_for_word(heeler):
    """Each `text` block is part of what the commands before it print."""
    folder, printed = heeler.folder / "user", ""
    path = f"{Path(heeler.program).parent}:{heeler.environment['PATH']}"
    parts = r"(?:Save this as `(\S+)`:\s+)?```(\w+)\n(.*?)```"
    for file, language, body in re.findall(parts, page("docs/tutorial.md"), re.DOTALL):
        if file:
            (folder / file).write_text(body, encoding="utf-8")
        elif language == "text":
            assert body in printed
        for line in body.splitlines() if language == "sh" else ():
            done = subprocess.run(
                ["sh", "-c", f"{line}\nstatus=$?; pwd >&2; exit $status"],
                cwd=folder,
                env=heeler.environment | {"PATH": path},
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == int(line.partition("# exits ")[2] or 0), done
            folder, printed = Path(done.stderr.splitlines()[-1]), done.stdout
    assert git(folder, "branch") == "* main"
    assert "poster.txt" in files_on(folder, "main")


def test_the_lifecycles_constraints_and_decisions_are_accepted(heeler, puppets):
    [rules], [decisions] = (blocks(kind, page("docs/lifecycle.md")) for kind in ("yaml", "json"))
    assert constraints.read("-", rules.encode()).everywhere == ("Add no dependency.",)
    (job := Job(heeler)).start()
    worker = job.at("define")
    worker("step", "show")
    manifest = worker("lifecycle", "activate", "--file", worker.file(decisions))
    assert manifest["path"].endswith("/policy-0001/plan-0001/define-activation-1.json")


def test_the_table_of_tools_has_exactly_those_that_exist():
    section = page("docs/subagents.md").partition("## Tools")[2].partition("\n## ")[0]
    table = "".join(line for line in section.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`([a-z_]+)`", table)) == TOOLS.keys()


def test_the_configurations_are_valid_and_every_key_is_explained(tmp_path):
    for source in (block for each in PAGES for block in blocks("toml", page(each))):
        for_a_repository = source.startswith(("[worktree]", "[land]"))
        file = tmp_path / (repo_config.NAME if for_a_repository else "config.toml")
        file.write_text(source, encoding="utf-8")
        if file.name == repo_config.NAME:
            found = repo_config.read(tmp_path, tmp_path)
            assert found.land.verify or found.worktree != repo_config.Worktree()
        else:
            assert config.load(file) != config.Config()
    keys = {key for kind in toml.Section.__subclasses__() for key in kind.__struct_fields__}
    manual = page("docs/configuration.md")
    assert {key for key in keys if not re.search(rf"`{key}`|\[{key}[.\]]", manual)} == set()


def test_the_architecture_draws_the_layers_that_lint_holds():
    picture = blocks("text", page("docs/architecture.md"))[0]
    settings = tomllib.loads(page("pyproject.toml"))["tool"]["importlinter"]
    for top in ("tui", "supervisor"):
        [layers] = [
            contract["layers"]
            for contract in settings["contracts"]
            if contract.get("containers") == [f"heeler.{top}"]
        ]
        depths = {name: at for at, layer in enumerate(layers) for name in layer.split(" | ")}
        lines = re.search(rf"^{top}/\n((?:  .*\n)+)", picture, re.MULTILINE)[1].splitlines()
        drawn = [
            name for line in lines for name in re.findall(r"\w+", line.strip().split("   ")[0])
        ]
        assert [depths[name] for name in drawn] == sorted(depths[name] for name in drawn)
        assert {file.parent.name for file in ROOT.glob(f"{top}/*/__init__.py")} <= {*drawn}


def test_the_architecture_names_only_paths_that_exist():
    named = re.findall(
        r"`((?:tui|supervisor|recovery|tests)/[\w/.]*)`", page("docs/architecture.md")
    )
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_class_of_residue_is_explained():
    assert [kind for kind in ResidueClass if f"| `{kind}` |" not in page("docs/recovery.md")] == []


@pytest.mark.parametrize(
    ("heading", "moves"),
    [("Runs", RUN_TRANSITIONS), ("Steps", STEP_TRANSITIONS), ("Deliveries", DELIVERY_TRANSITIONS)],
    ids=["runs", "steps", "deliveries"],
)
def test_a_state_diagram_has_exactly_the_moves_of_its_table(heading, moves):
    diagram = blocks("mermaid", page("docs/architecture.md").partition(f"### {heading}\n")[2])[0]
    boxes = re.findall(r"state (\w+) {(.*?)}", re.sub(": .*", "", diagram), re.DOTALL)
    groups = {name: re.findall(r"\w+", inside) for name, inside in boxes}
    arrows = re.findall(r"(\w+) --> (\w+)", diagram)
    drawn = {pair for ends in arrows for pair in product(*(groups.get(e, [e]) for e in ends))}
    assert drawn == {(start, to) for start, targets in moves.items() for to in targets}
