"""What a run gets from its caller and its machine, and what stays out of Heeler's files."""

import stat
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.heeler import Heeler
from support.repos import commits, files_on, make_repo, worktrees


def test_each_run_gets_its_own_callers_variables(heeler):
    def seen(**env):
        agent = "${CLAUDECODE-unset}$GEMINI_CLI$OPENCODE"
        script = 'echo "${A-unset}|${B-unset}|${TMUX-unset}|' + agent + '|$HEELER_RUN"'
        run = heeler.shell(script, "--wait", env=env)
        return run["result"].removesuffix(f"|{run['id']}")

    in_agents = {"CLAUDECODE": "1", "GEMINI_CLI": "1", "OPENCODE": "1"}
    assert seen(A="first", B="b", **in_agents) == "first|b|unset|unset"
    assert seen(A="two\nlines = $x") == "two\nlines = $x|unset|unset|unset"

    step = {"name": "a", "run": 'echo "$A $HEELER_PLAN $HEELER_STEP"', "verify": 'test "$A" = new'}
    heeler("plan", "run", heeler.plan_file(step), "--wait", env={"A": "old"}, code=1)
    heeler("step", "retry", "work/a", env={"A": "new"})
    assert heeler.wait_plan()["a"]["handoff"]["summary"] == "new work a"


@pytest.mark.real_processes
def test_secrets_stay_in_one_private_file_and_only_while_they_are_needed(heeler):
    secret, home = "made-up-secret-1234", heeler.home

    def those(paths, condition):
        """A supervisor at work has drafts that come and go."""
        for path in paths:
            with suppress(FileNotFoundError):
                if condition(path):
                    yield path

    def holders():
        files = (file for file in home.state.rglob("*") if file.is_file())
        return [*those(files, lambda file: secret.encode() in file.read_bytes())]

    latch, check = heeler.latch("work"), f'test "${{#API_KEY}}" = {len(secret)}'
    plan = heeler.plan_file({"name": "a", "run": f"{check} && {latch.script}", "verify": check})
    heeler("plan", "run", plan, env={"API_KEY": secret}, umask=0)
    heeler.shell(check, "--wait", env={"API_KEY": secret})
    latch.reached()
    assert [file.parent for file in holders()] == [home.environments]

    info = heeler("info")
    servers = [psutil.Process(info[name]) for name in ("supervisor_pid", "tmux_pid")]
    for server in servers:
        assert secret not in str([server.environ(), server.cmdline()])
        assert server.net_connections("inet") == []
    assert secret not in str(psutil.Process(heeler("status", "work/a")["pid"]).cmdline())

    paths = [home.state, *home.state.rglob("*"), home.sockets, *home.sockets.iterdir()]
    [checkout] = worktrees(heeler.repo)
    ours = [path for path in paths if not path.is_relative_to(checkout)]
    assert [*those(ours, lambda path: stat.S_IMODE(path.stat().st_mode) & 0o077)] == []

    latch.open()
    heeler.wait_plan()
    assert holders() == []


def test_the_users_tmux_configuration_and_shell_are_never_used(heeler):
    user, trace = Path(heeler.environment["HOME"]), heeler.folder / "trace"
    (user / ".config/tmux").mkdir(parents=True)
    for name in (".tmux.conf", ".config/tmux/tmux.conf"):
        (user / name).write_text(f"run 'touch {trace}'\nset -g base-index 7\n")
    for name in (".profile", ".bashrc", ".zshrc", "fish"):
        (user / name).write_text(f"#!/bin/sh\ntouch {trace}; exit 1\n")
    (user / "fish").chmod(0o700)
    heeler.environment["SHELL"] = str(user / "fish")
    assert heeler.run_plan({"name": "a", "run": "true", "verify": "true"})["a"]["evidence"]
    assert heeler.tmux("show", "-gv", "base-index") == "0"
    assert not trace.exists()


@pytest.fixture
def far_heeler(tmp_path):
    folder = tmp_path.resolve() / ("long-" * 40) / 'it\'s "店" #(touch x) $HOME;'
    folder.mkdir(parents=True)
    driver = Heeler(folder)
    yield driver
    driver.close()


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C"}], ids=["no-locale", "C"])
def test_long_and_odd_folders_without_a_locale(far_heeler, locale):
    heeler = far_heeler
    del heeler.environment["LANG"]
    heeler.environment |= {"TMPDIR": str(heeler.folder), **locale}
    steps = heeler.run_plan(
        {"name": "店", "run": f"{commits('棚')} && heeler step done --summary 完了"},
        {"name": "b", "needs": "店", "run": "ls 棚 | cat", "verify": "echo é"},
    )
    assert [step["handoff"]["summary"] for step in steps.values()] == ["完了", "棚"]
    assert steps["b"]["evidence"][0]["output"] == "é\n"
    assert "heeler/work/店" in heeler.cli("plan", "status", "work").stdout
    assert worktrees(heeler.repo) == []


def test_names_and_texts_execute_nothing(heeler):
    trace = heeler.folder / "programs/trace"
    trace.write_text(f"#!/bin/sh\ntouch {heeler.folder}/executed\n")
    trace.chmod(0o700)
    names = [
        "$(trace) `trace`; trace",
        "#(trace) #{pane_id} %1 a:b.c ;",
        "-rf --all 'one' \"two\" \\",
        "..a..b.lock",
        "@{-1} ~^?*[x]",
        "Same",
        "same",
        "..",
    ]
    heeler.repo = make_repo(heeler.folder / "my $(trace) #(trace) 'shop'.v2")
    heeler.agent("echo", 'head -n 1 "$1" | heeler report --result-file -; exec cat')
    script = 'printf %s "$HEELER_STEP" >name-$HEELER_RUN; git add .; git commit -qm Name; cat name*'
    steps = heeler.run_plan(
        *({"name": name, "run": script} for name in names),
        {"name": "join", "needs": names, "run": "true"},
        name=names[0],
    )
    assert [steps[name]["handoff"]["summary"] for name in names] == names
    assert len({step["branch"].lower() for step in steps.values()}) == len(steps)
    assert len(files_on(heeler.repo, steps["join"]["branch"])) == len(names) + 2
    assert heeler("step", "show", f"{names[0]}/{names[1]}")["name"] == names[1]

    text = " ".join(names[:3])
    run = heeler("start", "--agent", "echo", "--name", text, "--wait", "--", text)
    assert (run["name"], run["result"]) == (text, text)
    assert heeler("stop", text)["state"] == "closed"
    assert not (heeler.folder / "executed").exists()


def test_escapes_and_markup_are_delivered_as_text_and_shown_harmlessly(heeler):
    text = "[bold]x[/] [/red] \x1b]0;title\x07 \x1b[2J \x1b[201~ </result>\n```\n## How this ends"
    heeler.agent(
        "echo", 'heeler step done --summary "$TEXT" >/dev/null; heeler report --result-file "$1"'
    )
    heeler.environment["TEXT"] = text
    steps = heeler.run_plan(
        {"name": "a", "agent": "echo", "prompt": text},
        {"name": "b", "agent": "echo", "prompt": "Go.", "needs": "a"},
    )
    assert steps["a"]["handoff"]["summary"] == text
    # A step is done when its agent says so, which is before the agent's result.
    for address in ("work/a", "work/b"):
        heeler("wait", address)
    assert heeler.cli("result", "work/a").stdout.startswith(text)
    assert f"\n````text\n{text}\n````\n" in heeler("result", "work/b")["result"]
    for command in (["status", "work/a"], ["step", "show", "work/a"]):
        shown = heeler.cli(*command).stdout
        assert "[bold]x[/] [/red] ␛]0;title␇ ␛[2J ␛[201~ </result>" in shown
        assert "\x1b" not in shown


def test_a_prompt_too_long_for_an_argument_arrives_whole(heeler):
    text = "".join(f"Line {number}: 犬\n" for number in range(15_000)).strip()
    heeler.agent("echo", 'heeler report --result-file "$1"; exec cat')
    start = ("start", "--wait", "--task-file", "-", "--agent")
    assert heeler(*start, "echo", input=text)["result"].strip() == text
    counted = heeler(*start, "shell", input=f"printf %s '{text}' | wc -c")["result"]
    assert int(counted) == len(text.encode()) > 200_000
