"""Plays a scene, and talks back as any configured agent does: through the `heeler` command."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from .scenes import SCENES, Scene, improvised

_DIM, _BOLD, _GREEN, _CYAN, _PLAIN = "\x1b[2m", "\x1b[1m", "\x1b[32m", "\x1b[36m", "\x1b[0m"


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


def _heeler(*arguments: str) -> None:
    subprocess.run(["heeler", *arguments], check=True, stdout=subprocess.DEVNULL)


def _play(scene: Scene) -> None:
    _say(scene.thought)
    for name, content in scene.files.items():
        _write(name, content)
    if scene.tests:
        _run("python3", "-m", "unittest", scene.tests)
    if scene.files:
        _run("git", "add", *scene.files)
        _run("git", "commit", "-qm", scene.commit)
    _say(scene.summary)


def main() -> int:
    prompt = Path(sys.argv[1]).read_text(encoding="utf-8")
    step = os.environ.get("HEELER_STEP")
    print(f"{_DIM}A scripted demo agent. No model is involved.{_PLAIN}\n")
    # It writes only in a worktree of its own, where `.git` is a file.
    scene = SCENES.get(prompt.partition("\n")[0]) or improvised(os.environ["HEELER_RUN"])
    if not Path(".git").is_file():
        scene = scene._replace(files={}, tests=None, summary="Without a worktree, I wrote nothing.")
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
