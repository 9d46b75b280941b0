import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from support.repos import files_on

ROOT = Path(__file__).parents[2]


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"]
    subprocess.run(command, check=True)


@pytest.mark.long
def test_a_wheel_installed_elsewhere_runs_the_headless_demo(heeler, tmp_path):
    source, target = tmp_path / "source", tmp_path / "venv"
    for folder in ("tui", "supervisor", "recovery"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {path.relative_to(source) for path in source.rglob("[!.]*") if path.is_file()}
    for file in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / file, source)
    left_by_a_build = "heeler/supervisor/schemas/__init__.py"
    (source / "build/lib" / left_by_a_build).parent.mkdir(parents=True)
    (source / "build/lib" / left_by_a_build).touch()
    pip("wheel", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    venv.create(target, symlinks=True)
    pip("--python", target / "bin/python", "install", *tmp_path.glob("*.whl"))
    # This lends it the libraries, but not the hook through which the checkout is imported.
    [packages] = target.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert {file for file in wanted if not (packages / "heeler" / file).exists()} == set()
    assert not (packages / left_by_a_build).exists()

    heeler.program = target / "bin/heeler"
    heeler.environment = {
        name: heeler.environment[name] for name in ("PATH", "HOME", "HEELER_HOME")
    }
    demo = heeler.cli("demo", "--headless", "--json", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    plan = json.loads(demo.stdout)
    assert plan["state"] == "done"
    assert "verified" in [step["status"] for step in plan["steps"]]
    assert {"CHANGES.md", "shop/cart.py"} <= files_on(plan["repo"], "main")
    assert [landing["tested"] for landing in plan["landings"]] == [True]
    story = ("is scripted", "clashes with demo/2a-cart in README.md", "approves its own gate")
    failure = "fail together: demo/3a-checkout, demo/3b-rename"
    for words in (*story, failure, "demo/mend is mending", "with a real agent"):
        assert words in demo.stderr

    supervisor = psutil.Process(heeler("info")["supervisor_pid"])
    assert Path(supervisor.cmdline()[0]).is_relative_to(target)
    assert "GIT_CONFIG_GLOBAL" not in supervisor.environ()
