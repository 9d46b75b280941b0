"""A worktree's commands run its own code, or the start says why they may not."""

import json
import os
import re
import shutil
import sys
import venv

import pytest

from heeler.recovery.home import Home
from heeler.supervisor.workspaces.search_paths import for_worktree
from support.repos import commit, git, make_repo
from support.stages import Job
from support.waiting import until

BREAK = "echo 'ok = False' > src/app.py && git commit -qam Break"
CHECK = "python3 -B -c 'import app; assert app.ok'"


def program(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o700)


def environment_with(folder, files):
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    for name, content in files.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(content)
    return folder


def on_path(heeler, *folders):
    heeler.environment["PATH"] = ":".join([*map(str, folders), heeler.environment["PATH"]])


def activate(heeler, folder):
    heeler.environment["VIRTUAL_ENV"] = str(folder)
    on_path(heeler, folder / "bin")


def configure(heeler, *lines):
    commit(heeler.repo, {".heeler.toml": "\n".join(["[worktree]", *lines])})
    heeler("trust")


def warnings(heeler):
    return heeler.shell("true", "--wait").get("warnings", [])


def advised(warning):
    return re.findall(r"`((?:copy|setup) = .*?)`", warning)


@pytest.fixture
def app(heeler):
    ignored = ".venv/\nnode_modules/\ntools/\n"
    commit(heeler.repo, {"src/app.py": "ok = True\n", ".gitignore": ignored})
    (heeler.folder / "programs/python3").symlink_to(os.path.realpath(sys.executable))
    return heeler.repo / "src"


@pytest.fixture
def twins(tmp_path):
    """What a variable becomes. In both, `~` stands for the folder around `shop` and `work`."""
    repo = make_repo(tmp_path / "shop")
    for tree in ("work", "mine", "shop/nested", "shop/state/worktrees/other"):
        git(repo, "worktree", "add", "--detach", tmp_path / tree)
    (repo / "src").mkdir()
    (tmp_path / "link").symlink_to(repo)
    (tmp_path / "link-to-src").symlink_to(repo / "src")
    (repo / "out").symlink_to(tmp_path)

    def of(name, value):
        given, home = {name: value.replace("~", str(tmp_path))}, Home.at(repo / "state")
        found = for_worktree(given, home, tmp_path / "work", str(tmp_path / "removed"))
        return found[name].replace(str(tmp_path), "~")

    return of


def test_an_entry_leads_to_its_twin_however_it_is_spelled(twins):
    for inside in ("shop", "link", "mine", "removed", "shop/nested", "shop/state/worktrees/other"):
        assert twins("PYTHONPATH", f"~/{inside}/src:/usr:~/{inside}") == "~/work/src:/usr:~/work"
    assert twins("RUBYLIB", "~/link-to-src:~/mine/../shop/src") == "~/work/src:~/work/src"
    assert twins("CLASSPATH", "~/shop/lib/*") == "~/work/lib/*"
    assert twins("LUA_PATH", "~/shop/?.lua;~/shop/lib/?.lua;;") == "~/work/?.lua;~/work/lib/?.lua;;"
    assert twins("VIRTUAL_ENV", "~/shop/.venv") == "~/work/.venv"
    assert twins("BUNDLE_GEMFILE", "~/shop/Gemfile") == "~/work/Gemfile"

    outside = "~/shop-two/src:~/shop/../x:~/shop/state/bin:~/shop/.git/bin:~/work/src:src::~"
    assert twins("PATH", outside) == twins("NODE_PATH", outside) == outside
    assert twins("DATABASE_PATH", "~/shop/data") == "~/shop/data"


def test_only_installed_tools_stay_on_the_path_and_only_until_the_worktree_has_them(
    twins, tmp_path
):
    for folder in ("bin", "target/debug", "node_modules/.bin"):
        (tmp_path / "shop" / folder).mkdir(parents=True)
    assert twins("PATH", "~/shop/bin:~/shop/target/debug") == "~/work/bin:~/work/target/debug"
    ours, theirs = "~/work/node_modules/.bin", "~/shop/node_modules/.bin"
    assert twins("PATH", theirs) == f"{ours}:{theirs}"

    (link := tmp_path / "shop/node_modules/package").symlink_to("../src")
    assert twins("PATH", theirs) == ours
    link.unlink()
    (tmp_path / "work/node_modules/.bin").mkdir(parents=True)
    assert twins("PATH", theirs) == ours


def test_every_command_of_a_worktree_sees_it_and_those_of_the_checkout_see_that(heeler):
    log = heeler.folder / "log"
    note = f'echo "$PYTHONPATH" "$PWD/src" >> {log}'
    configure(heeler, f"setup = {json.dumps(note)}", f"teardown = {json.dumps(note)}")
    heeler.environment["PYTHONPATH"] = str(heeler.repo / "src")
    work = {"run": note, "guard": note, "verify": note}
    steps = [{"name": "a", **work}, {"name": "b", "workspace": "dir:.", "run": note}]
    heeler.run_plan(*steps, *({"name": n, "text": "Do.", "verify": note} for n in "cd"), code=5)
    heeler("step", "claim", "work/c", "--as", "me", "--worktree")
    heeler("step", "done", "work/c")

    until(lambda: len(log.read_text().splitlines()) == 9, log.read_text)
    pairs = [line.split() for line in log.read_text().splitlines()]
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
    assert len({seen for seen, _ in pairs}) == 3


def test_a_lifecycles_shared_worktree_is_set_up_and_seen(heeler, puppets):
    configure(heeler, 'setup = "echo KEY=1 > .env"')
    heeler.environment["PYTHONPATH"] = str(heeler.repo / "src")
    (job := Job(heeler)).verify = ['grep KEY .env && test "$PYTHONPATH" = "$PWD/src"']
    job.through("verify")
    assert heeler("step", "show", "job/verify")["status"] in ("done", "verified")


@pytest.mark.parametrize("where", ["shop/.venv", "elsewhere"])
def test_an_editable_install_is_warned_of_and_the_advice_mends_it(heeler, app, where):
    folder = environment_with(heeler.folder / where, {"app.pth": f"{app}\n"})
    program(folder / "bin/check", f"exec {folder}/bin/{CHECK}")
    activate(heeler, folder)
    steps = [
        {"name": "broken", "run": BREAK, "verify": CHECK},
        {"name": "by-its-program", "run": BREAK, "verify": "check"},
        {"name": "sound", "run": "true", "verify": CHECK},
    ]
    [warning] = heeler.start_plan(*steps, name="before")["warnings"]
    assert str(folder) in warning and ".heeler.toml" in warning
    if folder.is_relative_to(heeler.repo):
        assert {each["status"] for each in heeler.wait_plan("before", 1).values()} == {"failed"}

    configure(heeler, *advised(warning))

    assert not heeler.start_plan(*steps).get("warnings")
    after = heeler.wait_plan(code=1)
    assert [each["status"] for each in after.values()] == ["failed", "failed", "verified"]
    assert "AssertionError" in after["broken"]["evidence"][0]["output"]


def test_each_kind_of_install_is_found_and_no_other_project_is(heeler, app):
    commit(heeler.repo, {"uv.lock": "", "pyproject.toml": "[project]\nname = 'app'"})
    folder = environment_with(heeler.folder / "user/.local", {"other.pth": f"{heeler.repo}-two"})
    assert warnings(heeler) == []
    [site] = folder.glob("lib/*/site-packages")
    (site / "app-1.dist-info").mkdir()
    for name, content in {
        "app.egg-link": f"{app}\n.",
        "__editable___app_finder.py": f"MAPPING = {{'app': '{app}/app'}}",
        "app-1.dist-info/direct_url.json": json.dumps({"dir_info": {}, "url": app.as_uri()}),
    }.items():
        (site / name).write_text(content)
        assert advised(*warnings(heeler)) == ['setup = ["uv sync --frozen"]']
        (site / name).unlink()


def test_a_steps_project_is_warned_of_too(heeler, app):
    activate(heeler, environment_with(heeler.folder / "elsewhere", {"app.pth": str(app)}))
    file = heeler.plan_file({"name": "a", "run": "true", "project": str(heeler.repo)})
    [warning] = heeler("plan", "run", file, "--wait", cwd=heeler.folder)["warnings"]
    assert str(heeler.repo / ".heeler.toml") in warning


def test_a_worker_started_from_inside_a_worktree_sees_its_own(heeler, app):
    program(heeler.repo / "tools/coder", 'echo "$PYTHONPATH"')
    heeler.configure('[agents.coder]\ncommand = ["coder"]')
    on_path(heeler, heeler.repo / "tools")
    heeler.environment["PYTHONPATH"] = str(app)
    script = 'touch kept; echo "$PATH"; echo "$PYTHONPATH"'
    heeler.agent("first", script)
    outer = heeler("start", "--agent", "first", "--wait", "Go.")
    path, python_path = outer["result"].split()
    inside = {"PATH": f"{path}:{heeler.repo}/tools", "PYTHONPATH": python_path}

    run = heeler("start", "--agent", "coder", "--wait", "Go.", cwd=outer["worktree"], env=inside)

    assert python_path == f"{outer['worktree']}/src"
    assert run["result"].strip().endswith(f"{run['id']}/src")


def test_only_a_set_up_that_makes_the_environment_ends_the_warning(heeler, app):
    folder = environment_with(heeler.repo / ".venv", {"app.pth": str(app)})
    assert warnings(heeler) == []
    activate(heeler, folder)
    commit(heeler.repo, {"prepare.sh": "python3 -m venv --without-pip .venv"})

    configure(heeler, 'setup = "echo ready"')
    assert advised(*warnings(heeler))[0].startswith('setup = ["echo ready", "python3 -m venv')
    configure(heeler, 'setup = "sh prepare.sh"')
    assert warnings(heeler) == []


@pytest.mark.parametrize(
    "line", ['copy = [".venv/", ".env"]', 'setup = "cp -R \\"$HEELER_REPO\\"/.venv ."']
)
def test_an_environment_that_is_brought_along_is_warned_of(heeler, app, line):
    folder = environment_with(heeler.repo / ".venv", {"app.pth": str(app)})
    shutil.rmtree(folder / "bin")
    configure(heeler, line)
    mend = advised(*warnings(heeler))
    assert ('copy = [".env"]' in mend) == line.startswith("copy")

    configure(heeler, *mend)

    run = heeler.shell(".venv/bin/python -B -c 'import app; print(app.__file__)'", "--wait")
    assert not run.get("warnings")
    assert run["result"].strip().endswith(f"{run['id']}/src/app.py")


def test_linked_packages_lead_to_the_worktree_when_copied_and_are_warned_of_when_linked(
    heeler, app
):
    commit(heeler.repo, {"package-lock.json": "{}", ".gitignore": "node_modules\n"})
    (heeler.repo / "node_modules/@shop").mkdir(parents=True)
    (heeler.repo / "node_modules/@shop/app").symlink_to(app)
    configure(heeler, 'copy = "node_modules"')
    run = heeler.shell(f"{BREAK}; cat node_modules/@shop/app/app.py", "--wait")
    assert (run["result"].strip(), run.get("warnings", [])) == ("ok = False", [])

    configure(heeler, 'setup = "ln -s $HEELER_REPO/node_modules ."')
    assert advised(*warnings(heeler)) == ['setup = ["npm ci"]']


@pytest.mark.parametrize("folder", [".venv/bin", "tools"])
def test_an_agent_and_a_filter_that_only_the_checkout_has_are_lent_alone(heeler, app, folder):
    environment_with(heeler.repo / ".venv", {"app.pth": str(app)})
    there = heeler.repo / folder
    program(there / "shout", "tr a-z A-Z")
    program(there / "neighbour", "true")
    program(there / "coder", "echo hi > a.txt; git add a.txt; git commit -qm A; neighbour; echo $?")
    commit(heeler.repo, {".gitattributes": "*.txt filter=shout\n"})
    git(heeler.repo, "config", "filter.shout.clean", "shout")
    heeler.configure('[agents.coder]\ncommand = ["coder"]')
    on_path(heeler, there)

    run = heeler("start", "--agent", "coder", "--wait", "Go.")

    assert run["result"].split()[-1] == "127"
    assert git(heeler.repo, "show", f"{run['branch']}:a.txt") == "HI"


def test_a_link_on_path_to_the_checkouts_code_is_warned_of(heeler):
    program(heeler.repo / "bin/shop", "true")
    commit(heeler.repo, {"src/app.py": ""})
    tool = environment_with(heeler.folder / "tools/app", {"app.pth": f"{heeler.repo}/src"})
    program(tool / "bin/app", "true")
    (heeler.folder / "programs/app").symlink_to(tool / "bin/app")
    (heeler.folder / "programs/shop").symlink_to(heeler.repo / "bin/shop")
    installed, linked = warnings(heeler)
    assert (str(tool) in installed, len(advised(installed))) == (True, 1)
    assert "call it as ./bin/shop" in linked
