import re
import subprocess
from pathlib import Path

# All that `heeler status` may load of Heeler's. Each module adds to the time of every call.
LOADED = """
    heeler tui tui.main tui.imports tui.cli tui.cli.program tui.cli.quick_status
    recovery recovery.errors recovery.files recovery.home recovery.places
    recovery.reserve recovery.space
    supervisor supervisor.api supervisor.api.line supervisor.environments supervisor.peers
    supervisor.startup supervisor.version
"""
SLOW = {"click", "msgspec", "psutil", "asyncio", "dataclasses", "inspect", "subprocess"}


def test_status_loads_little_and_prints_what_the_ordinary_path_does(heeler):
    run = heeler.shell(r"printf 'a\302\233b 漢'", "--name", "漢", "--wait")["id"]
    heeler.until_run(run, state="closed")
    for words in ([], ["--json"], ["--all"], [run], [run, "--json"]):
        quick = heeler.cli("status", *words, real=True, env={"PYTHONPROFILEIMPORTTIME": "1"})
        loaded = set(re.findall(r"\| +(\S+)$", quick.stderr, re.MULTILINE))
        ours = {name.removeprefix("heeler.") for name in loaded if re.match(r"heeler\b", name)}
        assert "tui.cli.quick_status" in ours
        assert (ours - set(LOADED.split()), loaded & SLOW) == (set(), set())
        # Only click knows `--`.
        assert quick.stdout == heeler.cli("status", *words, "--").stdout
    assert heeler.error("status", "nobody", code=2)["message"]
    assert heeler.error("status", "--al", code=2)["code"] == "usage"


def test_output_that_goes_nowhere_is_no_fault_of_heelers(heeler):
    def status(words):
        options = {"env": heeler.environment, "cwd": heeler.repo, "capture_output": True}
        done = subprocess.run(f"{heeler.program} status {words}", shell=True, **options)
        return done.returncode, done.stderr.decode().splitlines()

    heeler("info")
    assert status(">&-") == (0, [])
    if Path("/dev/full").exists():
        for flag in ("", "--json"):
            code, (cause, _advice) = status(f"{flag} >/dev/full")
            assert (code, cause) == (1, "No space left on device")
