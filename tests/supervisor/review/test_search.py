"""Runs and steps are found again by their words, their files and their names."""

from pathlib import Path

from heeler.supervisor.engine import search_index
from support.puppets import Puppet
from support.repos import commit_step, commits


def found(heeler, *arguments, **options):
    matches = heeler("search", *arguments, **options)["matches"]
    return {each["step"] or each["run"] for each in matches}


def test_any_text_is_a_query_and_a_huge_result_stays_small(heeler):
    said = 'Fixed "rate-limit" AND src/api.py, in C++ * 購入手続き'
    run = heeler.shell(f"echo '{said}'; echo Ü$((6 * 7))", "--wait")["id"]
    for query in ('"rate-limit"', "AND fixed", "src/api.py", "c++", "*", "購入", "-limit", "ü42"):
        assert found(heeler, "--", query) == {run}, query
    for query in ("fixed OR nothing", "NEAR(", 'a"b', "body:fixed", "%"):
        assert found(heeler, "--", query) == set(), query
    assert said in heeler("search", "rate-limit")["matches"][0]["excerpt"]

    huge = "yes 'the same line' | head -200000"
    script = f"{{ {huge}; echo nee''dle; {huge}; }} > ../big; heeler report --result-file ../big"
    big = heeler.shell(script, "--wait")["id"]
    assert found(heeler, "needle") == {big}
    index = search_index.path(heeler.home)
    assert index.stat().st_size < 2 * 2**20

    # It is only a copy, so neither damage nor a crash loses a match.
    heeler.kill_supervisor()
    index.write_text("Not a database.")
    assert found(heeler, "needle") == {big}
    heeler.until(lambda: not heeler("status")["runs"])
    heeler("gc", "--older-than", "0s", "--yes")
    assert found(heeler, "needle") == set()
    assert b"needle" not in index.read_bytes()


def test_steps_are_found_by_their_handoffs_and_by_their_own_files(heeler):
    script = f"mkdir src; {commits('src/cart.py')}; echo Chose post''gres"
    heeler.run_plan({"name": "cart", "run": script}, commit_step("docs", "cart"))
    loose = heeler.shell("mkdir src; echo x > src/new.py", "--wait")["id"]
    (match,) = heeler("search", "postgres")["matches"]
    assert (match["step"], match["run"]) == ("work/cart", heeler("status", "work/cart")["id"])

    (folder := heeler.repo / "src").mkdir()
    assert found(heeler, "--file", "src/cart.py") == {"work/cart"}
    assert found(heeler, "--file", "cart.py", cwd=folder) == {"work/cart"}
    assert found(heeler, "--file", folder) == {"work/cart", loose}
    assert found(heeler, "--file", "src", "postgres") == {"work/cart"}
    assert found(heeler, "--file", "src/cart") == set()


def test_a_chat_gets_a_title_and_only_rename_changes_its_name(heeler, puppets):
    chat = Puppet(heeler, heeler.until_run(heeler("start"), state="idle"))
    assert chat.status()["title"] is None
    for turn, prompt in enumerate(["\n Tidy the \x1b[31mcart\nand more", "Something else"], 1):
        heeler("send", chat.id, prompt)
        chat.until(turn=turn, delivery="delivered")
        chat.answer()
    before = chat.status()
    assert (before["name"], before["title"]) == ("puppet", "Tidy the cart")
    assert "Tidy the cart" in heeler.cli("status").stdout

    heeler("rename", chat.id, "my cart")
    heeler.kill_supervisor()
    assert heeler("status", "my cart") == before | {"name": "my cart"}
    assert "my cart" in Path(before["artifact"]).read_text()
    other = heeler.shell("true")["id"]
    for name in ("my cart", chat.id, " "):
        heeler.error("rename", other, name, code=2)
    assert heeler.residue() == {}
