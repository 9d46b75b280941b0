"""Plays a scene, and talks back as any configured agent does: through the `heeler` command."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from .scenes import MEND, SCENES, Scene, improvised

_DIM, _BOLD, _GREEN, _CYAN, _PLAIN = "\x1b[2m", "\x1b[1m", "\x1b[32m", "\x1b[36m", "\x1b[0m"
_RED = "\x1b[31m"


def _say(words: str) -> None:
    for word in words.split():
        print(word, end=" ", flush=True)
        time.sleep(0.05)
    print("\n")


def _write(name: str, content: str) -> None:
    print(f"{_CYAN}●{_PLAIN} {_BOLD}Write{_PLAIN} {name}")
    for line in content.splitlines():
        print(f"  {_GREEN}+ {line}{_PLAIN}", flush=True)
        time.sleep(0.16)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("a", encoding="utf-8") as file:
        file.write(content)
    print()


def _run(*command: str) -> None:
    print(f"{_CYAN}●{_PLAIN} {_BOLD}Run{_PLAIN} {shlex.join(command)}", flush=True)
    time.sleep(0.4)
    subprocess.run(command, check=True)
    print()


def _rename(name: str) -> None:
    print(f"{_CYAN}●{_PLAIN} {_BOLD}Edit{_PLAIN} {name}")
    source = Path(name).read_text(encoding="utf-8")
    for line in (line for line in source.splitlines() if "money" in line):
        print(
            f"  {_RED}- {line}\n  {_GREEN}+ {line.replace('money', 'dollars')}{_PLAIN}", flush=True
        )
        time.sleep(0.3)
    Path(name).write_text(source.replace("money", "dollars"), encoding="utf-8")
    print()


def _heeler(*arguments: str) -> bytes:
    return subprocess.run(["heeler", *arguments], check=True, stdout=subprocess.PIPE).stdout


def _make_way(line: str, otherwise: str) -> list[str]:
    """Ask as a real agent does, and take the line elsewhere."""
    print(f"{_CYAN}●{_PLAIN} {_BOLD}Ask{_PLAIN} step_show\n", flush=True)
    # On a slow machine, the other agent may not have written its line yet.
    for _ in range(10):
        if clashes := json.loads(_heeler("step", "show", "--json"))["clashes"]:
            _say(f"Heeler says that I clash with {clashes[0]['with']} in {clashes[0]['files'][0]}.")
            time.sleep(1)
            break
        time.sleep(1)
    _say("My line can have a page of its own.")
    _run("git", "checkout", "-q", "README.md")
    _write(otherwise, line)
    return [otherwise]


def _play(scene: Scene) -> None:
    _say(scene.thought)
    files = ({"README.md": scene.readme} if scene.readme else {}) | scene.files
    for name, content in files.items():
        _write(name, content)
    for name in scene.renames:
        _rename(name)
    if scene.tests:
        _run("python3", "-m", "unittest", scene.tests)
    changed = [*files, *scene.renames]
    if scene.otherwise and os.environ.get("HEELER_STEP"):
        changed += _make_way(scene.readme, scene.otherwise)
    if changed:
        _run("git", "add", *changed)
        _run("git", "commit", "-qm", scene.commit)
    _say(scene.summary)


def main() -> int:
    prompt = Path(sys.argv[1]).read_text(encoding="utf-8")
    step = os.environ.get("HEELER_STEP")
    print(f"{_DIM}A scripted demo agent. No model is involved.{_PLAIN}\n")
    scene = MEND if step == "mend" else SCENES.get(prompt.partition("\n")[0])
    if not (scene and all(Path(name).is_file() for name in scene.renames)):
        scene = improvised(os.environ["HEELER_RUN"])
    # It writes only in a worktree of its own, where `.git` is a file.
    if not Path(".git").is_file():
        scene = Scene(scene.thought, {}, None, "", "Without a worktree, I wrote nothing.")
    _heeler("report", "--state", "working")
    try:
        _play(scene)
        if step:
            _heeler("step", "done", "--summary", scene.summary)
    except subprocess.CalledProcessError as error:
        _heeler("report", "--failed", "--result", str(error))
        return 1
    _heeler("report", "--result", scene.summary)
    return 0


sys.exit(main())
