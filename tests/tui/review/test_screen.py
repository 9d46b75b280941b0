"""Reviewing work, by keyboard in a real terminal."""

import pytest

from support.puppets import Puppet
from support.repos import commit, commit_step
from support.stages import Job

pytestmark = pytest.mark.usefixtures("puppets")

PRICES = "def total(cart):\n    return sum(cart) * 1.2\n"


def test_comment_on_a_line_watch_it_reworked_approve_the_gate_and_land(heeler, cockpit):
    heeler.start_plan(
        {"name": "api", "prompt": "Total the cart.", "verify": "grep -c total prices.py"},
        {"name": "check", "run": "grep total prices.py", "needs": ["api"]},
        {"name": "ok", "gate": "human", "title": "Is the total right?", "needs": ["check"]},
    )
    first = Puppet.of(heeler, "work/api")
    commit(first.run["worktree"], {"prices.py": PRICES})
    first("step", "done", "--summary", "It adds the tax.")
    first.answer()
    first.until(state="closed")
    terminal = cockpit()
    terminal.see("1 to approve")

    terminal.type("gj3")
    terminal.see("work/api", "2 +     return sum(cart) * 1.2", "It adds the tax.", "✓ grep -c")
    terminal.type("}c")
    terminal.see("Comment on prices.py:1")
    terminal.type("Say [b]what[/] it returns.\r")
    terminal.see("┃ Say [b]what[/] it returns.", without=["Comment on"])
    terminal.type("Gc")
    terminal.see("Comment on prices.py:2")
    terminal.type("Name the rate.\r")
    terminal.see("2 comments to send", without=["Comment on"])
    terminal.type("\t\t")
    terminal.see("Is the total right?", "2 comments to send")
    terminal.type("a")
    terminal.see("Send or delete your 2 comments first.")
    terminal.type("s")
    terminal.see("Send 2 comments to api", "This reopens api")
    terminal.type("Nearly there.\r")

    second = Puppet.of(heeler, "work/api", after=first)
    second.hear("prices.py:2\n>     return sum(cart) * 1.2\nName the rate.")
    assert "Nearly there.\n\nprices.py:1\n> def total(cart):\nSay [b]what[/]" in second.heard()
    assert second.heard().count("Nearly there.") == 1
    terminal.see("Waits for api.", without=["to send"])
    terminal.press("BTab", "BTab")
    reworked = "TAX = 1.2\n" + PRICES.replace("1.2", "TAX")
    (heeler.folder / second.run["worktree"] / "prices.py").write_text(reworked)
    terminal.see("work/api", "1 + TAX = 1.2")
    second.finish(**{"prices.py": reworked})

    terminal.see("1 to approve")
    assert [each["step"] for each in heeler.events("step.ready")].count("ok") == 2
    terminal.type("\t\t")
    terminal.see("work/ok", "1 changed since you looked", "1 +◆TAX", "2 + def", "3 +◆    return")
    terminal.type("G..")
    terminal.see("▌    3 +◆")
    terminal.type("w")
    terminal.see("work/api wrote prices.py:3.")
    terminal.type("a")
    terminal.see("Approve work/ok?")
    terminal.type("\r")
    terminal.see("L land")
    terminal.type("L")
    terminal.see("Land work")
    terminal.type("\r")
    terminal.see("Landed on main")
    assert (heeler.repo / "prices.py").read_text() == reworked


def test_a_gate_behind_stale_work_raises_an_alert_and_one_key_refreshes_it(heeler, cockpit):
    again = {"name": "a", "run": "echo x >>a && git add a && git commit -qm More"}
    gate = {"name": "ok", "gate": "human", "needs": "b"}
    heeler.run_plan(again, {"name": "b", "run": "true", "needs": "a"}, gate, code=5)
    heeler("step", "set", "work/a", "ready")
    heeler.wait_plan(code=5)
    terminal = cockpit()
    terminal.see("stale")
    terminal.type("\t")
    terminal.see("Stale work of b lies behind it.", "U refresh")
    terminal.type("U")
    terminal.see("1 to approve", without=["U refresh"])


def test_a_comment_outlasts_the_cockpit_and_goes_to_a_lone_worker(heeler, cockpit):
    worker = Puppet.start(heeler, "--name", "lone")
    commit(worker.run["worktree"], {"prices.py": PRICES})
    worker.answer()
    terminal = cockpit(size=(80, 24))
    terminal.see("lone")
    terminal.type("d")
    terminal.see("sum(cart)")
    for keys, text in (("c", "Never mind."), ("Gc", "Name the rate.")):
        terminal.type(keys)
        terminal.see("Comment on prices.py")
        terminal.type(f"{text}\r")
        terminal.see(f"┃ {text}", without=["Comment on"])
    terminal.type("gjx")
    terminal.see("1 comment to send")
    terminal.close()
    heeler.kill_supervisor()

    terminal = cockpit(size=(80, 24))
    terminal.see("lone")
    terminal.type("3")
    terminal.see("┃ Name the rate.")
    terminal.type("s")
    terminal.see("Send 1 comment to lone")
    terminal.type("\r")
    worker.hear("Name the rate.")
    assert "Never mind." not in worker.heard()


def test_move_through_ten_thousand_lines_mark_the_step_verified_and_see_its_time(heeler, cockpit):
    script = "seq -f 'item_%g = 0' 10000 > big.py && git add big.py && git commit -qm Big"
    heeler.run_plan({"name": "big", "run": script}, commit_step("small", "big"))
    terminal = cockpit()
    terminal.see("2/2")
    terminal.type("g3")
    terminal.see("2 files +10001")
    terminal.type("G")
    terminal.see("10000 + item_10000 = 0", "small · 2/2")
    terminal.type("/")
    terminal.see("Go to a line")
    terminal.type("item_5432\r")
    terminal.see("▌ 5432 + item_5432 = 0")
    terminal.type("c")
    terminal.see("No agent that reads comments")

    terminal.type("\tv")
    terminal.see("big is verified.")
    assert heeler("step", "show", "work/big")["status"] == "verified"
    terminal.type("t")
    terminal.see("from first to last", "━━ working")


def test_a_lifecycles_plan_is_approved_only_with_its_commands_and_digest_in_view(heeler, cockpit):
    job = Job(heeler)
    job.through("plan")
    (plan := heeler.folder / "plan.md").write_text("".join(f"Part {n}.\n" for n in range(40)))
    heeler("lifecycle", "replace-plan", "job", plan)
    terminal = cockpit(size=(80, 24))
    terminal.see("approval")
    terminal.type("3a")
    terminal.see("Approve the plan of job?", job.status()["plan_digest"], "Part 0.")
    terminal.type("\r")
    terminal.see("Go to the end first")
    terminal.type("G")
    terminal.see("grep better README.md")

    shown = job.status()["plan_digest"]
    plan.write_text("Another plan.")
    heeler("lifecycle", "replace-plan", "job", plan)
    terminal.type("\r")
    terminal.see(shown, without=["Go to the end first", "Working…"])
    assert not job.status()["approved"]

    terminal.press("Escape")
    terminal.see("Another plan.", without=["Approve the plan"])
    terminal.type("a")
    terminal.see(job.status()["plan_digest"], "Approve the plan")
    terminal.type("G\r")
    terminal.see("Approved the plan of job.")
    assert job.status()["approved"]
