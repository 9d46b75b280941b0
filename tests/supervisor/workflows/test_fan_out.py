"""A source's list becomes steps, whatever happens to the source."""

import json

import pytest

from support.heeler import statuses
from support.puppets import Puppet
from support.repos import commit, commits, files_on, git, make_repo
from support.workflows import (
    ISOLATED,
    fan_out,
    gate,
    listing,
    needs,
    run,
    source,
    stage,
    stages,
    start,
    template,
)

COMMITS = fan_out(workspace=ISOLATED, body=commits("${it.name}"))
JOINED = (source(), fan_out(), gate("ok", "fix"), stage("report", "ok", "fix"))


@pytest.fixture
def scan(heeler, puppets):
    start(heeler, template(*JOINED), profile="worker")
    return Puppet.of(heeler, "work/scan")


def hand_over(scan, *names, **options):
    return scan("step", "done", "--metadata", listing(*names), **options)


def reopened(heeler, scan):
    scan.answer()
    heeler("message", "send", "work/scan", "Look again.")
    return Puppet.of(heeler, "work/scan", after=scan)


def test_a_join_has_the_commits_of_every_instance_once_its_gate_is_approved(heeler):
    last = stage("last", "ok", workspace=ISOLATED)
    steps = run(heeler, source("scan", "a", "b"), COMMITS, gate("ok", "fix"), last, code=5)

    assert steps["ok"]["needs"] == ["fix-0", "fix-1"]
    assert heeler("workflow", "status", "work")["awaiting_approval"] == ["work/ok"]
    heeler("workflow", "approve", "work/ok", "--board", "any")
    heeler.wait_plan()
    assert {"a", "b"} <= files_on(heeler.repo, "heeler/work/last")
    assert set(stages(heeler).values()) == {"done"}


def test_stages_beyond_a_fan_out_show_from_the_start_and_cannot_be_freed(heeler, scan):
    assert needs(heeler) == {"scan": "", "ok": "scan", "report": "ok scan"}
    assert stages(heeler)["fix"] == "pending"
    assert [each["name"] for each in heeler("plan", "list")["plans"][0]["pending"]] == ["fix"]
    assert heeler("workflow", "status", "work")["awaiting_approval"] == []
    for edit in (
        ("step", "unlink", "work/ok", "scan"),
        ("step", "cancel", "work/ok"),
        ("step", "set", "work/report", "done"),
        ("plan", "add", "work", heeler.plan_file({"name": "fix-0", "text": "Mine."})),
    ):
        assert heeler.error(*edit, code=3)["code"] == "fan_out_pending"
    assert heeler.error("workflow", "approve", "work/ok", code=3)["code"] == "wrong_status"
    assert heeler.error("workflow", "approve", "work/scan", code=3)["code"] == "not_a_gate"


def test_a_source_is_told_its_shape_and_exactly_what_to_mend(heeler, scan):
    scan.hear('{"items": [{"name": <string>}, ...]}')
    for metadata, fault in [
        ({"item": []}, "no list `items`. It has item."),
        ({"items": "a"}, '`items` must be a list, not "a".'),
        ({"items": [{"name": "a"}] * 6}, "6 items, over the template's `max` of 5"),
        ({"items": [{"name": "a"}, {}, 1]}, "`items[1]` lacks `name`. `items[2]` must be an obj"),
        ({"items": [{"name": None}]}, "`items[0].name` must be a string, not null."),
        ({"items": [{"name": "a\0"}]}, "NUL"),
    ]:
        refusal = scan("step", "done", "--metadata", json.dumps(metadata), code=3)["error"]
        assert fault in refusal["message"]

    scan("step", "done", "--metadata", '{"items": [{"name": "a", "extra": "KEPT"}]}')

    Puppet.of(heeler, "work/fix-0").hear("KEPT")
    assert needs(heeler) == {"scan": "", "fix-0": "scan", "ok": "fix-0", "report": "fix-0 ok"}


def test_a_source_in_a_worktree_must_be_clean_and_its_commits_reach_the_instances(heeler):
    dirty = source("scan", "a", workspace=ISOLATED)
    dirty["body"] = f"touch left; {dirty['body']} && exit 9; {commits('left')}; {dirty['body']}"
    run(heeler, dirty, COMMITS)
    assert {"left", "a"} <= files_on(heeler.repo, "heeler/work/fix-0")


def test_a_script_that_gives_no_list_fails_and_fans_out_when_it_is_retried(heeler):
    second_time = f"test -e tried && {source('scan', 'a')['body']}; touch tried"
    steps = run(heeler, source(body=second_time), fan_out(), stage("last", "fix"), code=1)
    assert statuses(steps) == {"scan": "failed", "last": "held"}
    assert heeler("workflow", "status", "work")["blocked_stages"] == ["scan"]

    assert heeler.error("step", "set", "work/scan", "done", code=3)["code"] == "wrong_shape"
    heeler("step", "retry", "work/scan")

    assert list(heeler.wait_plan()) == ["scan", "fix-0", "last"]


def test_a_source_fans_out_only_once_it_is_verified_or_set_to_done(heeler):
    checked = source("scan", "a", verify={"command": "false", "retry": 1})
    steps = run(heeler, checked, fan_out(), code=1)
    assert statuses(steps) == {"scan": "failed"} and len(steps["scan"]["attempts"]) == 1

    heeler("step", "set", "work/scan", "done")

    assert statuses(heeler.wait_plan()) == {"scan": "done", "fix-0": "done"}


def test_with_an_empty_list_a_gate_still_waits(heeler):
    steps = run(heeler, *JOINED, code=5)
    assert statuses(steps) == {"scan": "done", "ok": "ready", "report": "waiting"}
    assert stages(heeler)["fix"] == "done"


def test_a_cancelled_source_has_an_empty_list(heeler):
    run(heeler, source(body="exit 1"), *JOINED[1:], code=1)
    heeler("step", "cancel", "work/scan")
    assert stages(heeler) == {"scan": "dropped", "fix": "done", "ok": "ready", "report": "waiting"}


def test_a_failed_instance_holds_its_join_until_it_is_cancelled(heeler):
    picky = fan_out(body="test ${it.name} = a")
    steps = run(heeler, source("scan", "a", "b"), picky, stage("last", "fix"), code=1)
    assert steps["last"]["held_by"] == "fix-1"

    heeler("step", "cancel", "work/fix-1")

    assert heeler.wait_plan()["last"]["status"] == "done"
    assert heeler("workflow", "reconcile", "work")["relinked"] == []
    assert stages(heeler)["fix"] == "done"


def test_a_reopened_source_may_only_add_to_its_list(heeler, scan):
    hand_over(scan, "a")
    scan = reopened(heeler, scan)

    assert '[{"name": "a"}]' in hand_over(scan, "b", code=3)["error"]["message"]
    hand_over(scan, "a", "b")

    assert needs(heeler)["ok"] == "fix-0 fix-1"


def test_a_list_cannot_grow_behind_a_join_that_has_started(heeler, puppets):
    start(heeler, template(source(), fan_out(), stage("last", "fix")), profile="worker")
    hand_over(scan := Puppet.of(heeler, "work/scan"))
    Puppet.of(heeler, "work/last")
    scan = reopened(heeler, scan)

    assert "`last`" in hand_over(scan, "late", code=3)["error"]["message"]
    hand_over(scan)


def test_a_gate_fans_out_and_each_instance_is_approved_by_itself(heeler):
    gates = fan_out("ok", gate="human", title="Allow ${it.name}", workspace=None)
    steps = run(heeler, source("scan", "a", "b"), gates, stage("last", "ok"), code=5)
    assert steps["ok-1"]["title"] == "Allow b"

    assert heeler.error("workflow", "approve", "work", code=2)["code"] == "ambiguous"
    heeler("workflow", "approve", "ok-0")
    assert heeler.wait_plan(code=5)["last"]["status"] == "waiting"
    heeler("workflow", "approve", "work")
    heeler.wait_plan()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_several_fan_outs_are_joined_in_whichever_order_their_sources_finish(
    heeler, puppets, order
):
    shape = [source("a"), source("b"), fan_out("x", "a", gate="human")]
    shape += [fan_out("y", "b", needs=["x"]), fan_out("z", "a", gate="human")]
    start(
        heeler, template(*shape, stage("join", "y", "z"), stage("last", "join")), profile="worker"
    )

    for name in order:
        hand_over(Puppet.of(heeler, f"work/{name}"), "one", "two")

    found = needs(heeler)
    assert found["y-0"] == found["y-1"] == "b x-0 x-1"
    assert (found["join"], found["last"]) == ("y-0 y-1 z-0 z-1", "join")
    assert [stages(heeler)[name] for name in ("y", "join", "last")] == ["waiting"] * 3


@pytest.mark.parametrize("outside", [False, True], ids=["in another repository", "in none"])
def test_instances_come_from_the_template_and_the_head_of_the_start(heeler, outside):
    other, latch = make_repo(heeler.folder / "other place"), heeler.latch("scan")
    head, slow = git(other, "rev-parse", "HEAD"), source("scan", "a")
    slow["body"] = f"{latch.script}; {slow['body']}"
    cwd = heeler.folder / "user" if outside else heeler.repo
    start(heeler, template(slow, COMMITS), params={"repo": "../other place"}, cwd=cwd)

    commit(other, {"later": "x"})
    (heeler.folder / "work.workflow.yaml").write_text("spoilt")
    heeler.kill_supervisor()
    latch.open()

    heeler.wait_plan()
    assert git(other, "rev-parse", "heeler/work/fix-0^") == head
    assert not git(heeler.repo, "branch", "--list", "heeler/*")


def test_item_values_are_neither_run_nor_filled_in_again(heeler):
    value = "${params.repo} $(touch ran) `touch ran`'; touch ran; '\"\n*"
    copying = fan_out(title="${it.name}", body='printf %s "${it.name}" > copy')
    steps = run(heeler, source("scan", value), copying | {"verify": "test -n ${it.name}"})

    assert (heeler.repo / "copy").read_text() == value
    assert steps["fix-0"]["title"] == " ".join(value.split())
    assert not (heeler.repo / "ran").exists()


def test_a_list_that_would_pass_the_limit_of_steps_is_refused(heeler):
    heeler.configure("[limits]\nplan_steps = 2")
    steps = run(heeler, source("scan", "a", "b"), fan_out(), code=1)
    assert statuses(steps) == {"scan": "failed"}


def test_reconcile_links_a_join_again(heeler, scan):
    hand_over(scan, "a", "b")
    heeler("step", "unlink", "work/ok", "fix-1")

    assert heeler("workflow", "reconcile", "work", "--board", "any")["relinked"] == ["ok"]
    assert needs(heeler)["ok"] == "fix-0 fix-1"


def test_abandoning_before_the_fan_out_starts_nothing(heeler, scan):
    assert heeler("workflow", "abandon", "work")["state"] == "abandoned"
    assert set(stages(heeler).values()) == {"dropped"}
    assert len(heeler.events("run.starting")) == 1
