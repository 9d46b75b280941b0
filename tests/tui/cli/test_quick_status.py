import re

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
