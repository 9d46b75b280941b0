"""Tab, pressed in the real shells."""

import shlex
import shutil

import pytest

from support.heeler import PROGRAM
from support.terminal import Terminal

SHELLS = {
    "bash": ("bash --norc", 'eval "$(heeler completion bash)"'),
    "zsh": ("zsh -f", 'autoload -U compinit; compinit -u; eval "$(heeler completion zsh)"'),
    "fish": ("fish -N", "set fish_autosuggestion_enabled 0; heeler completion fish | source"),
}


def offered(heeler, line):
    asking = {"COMP_WORDS": f"heeler {line}", "COMP_CWORD": str(len(line.split(" ")))}
    done = heeler.cli(env={"_HEELER_COMPLETE": "bash_complete", **asking})
    assert not done.stderr
    return [each.removeprefix("plain,") for each in done.stdout.split("\n") if each]


def test_commands_options_and_files_are_offered_without_a_supervisor(heeler):
    assert offered(heeler, "sta") == ["start", "status"]
    assert offered(heeler, "plan re") == ["refresh", "ready", "resume", "remove"]
    assert offered(heeler, "trash ") == ["restore"]
    assert offered(heeler, "start --pro") == ["--profile"]
    assert offered(heeler, "step block --kind ca") == ["capability"]
    assert offered(heeler, "plan run ex") == ["file,ex"]
    assert offered(heeler, "plan run missing.yaml --ti") == ["--timeout"]
    assert offered(heeler, "stop ") == offered(heeler, "nonsense zz") == []
    assert not heeler.supervisor_listens()


def test_runs_plans_and_steps_are_offered(heeler):
    heeler.start_plan({"name": "ok", "gate": "human"}, {"name": "long", "run": "exec cat"})
    heeler.until_step("work/long", phase="running")
    heeler.shell("exec cat", "--name", "live")
    closed = heeler.shell("true", "--name", "gone", "--wait")
    heeler.until_run(closed, state="closed")
    assert offered(heeler, "stop ") == ["live", "work/long"]
    assert offered(heeler, "result g") == ["gone"]
    assert offered(heeler, f"result {closed['id'][:-1]}") == [closed["id"]]
    assert offered(heeler, "plan land ") == ["work"]
    assert offered(heeler, "approve work/o") == ["work/ok"]
    assert offered(heeler, "step link work/long o") == ["ok"]
    assert offered(heeler, "start --profile sc") == ["scout"]
    assert offered(heeler, "start --agent co") == ["codex"]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_a_name_and_keeps_it_text(heeler, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    heeler.start_plan({"name": "ok $(touch ran) now", "gate": "human"})
    (heeler.folder / "programs/heeler").symlink_to(PROGRAM)
    command, set_up = SHELLS[shell]
    with Terminal(shlex.split(command), cwd=heeler.repo, env=heeler.environment) as terminal:
        terminal.type(f"{set_up}; expr 6 '*' 1111\r")
        terminal.see("6666")
        terminal.type("heeler appr\t")
        terminal.see("heeler approve")
        terminal.type("wo\t")
        terminal.see("work/ok")
        terminal.press("Enter")
        heeler.until_step("work/ok $(touch ran) now", status="done")
    assert not (heeler.repo / "ran").exists()
