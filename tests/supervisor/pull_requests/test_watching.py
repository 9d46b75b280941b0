"""A pull request is stored and watched to its end, through the real `gh`."""

import time
from datetime import UTC, datetime

import msgspec
import pytest

from heeler.supervisor.landing.publishing import Publisher
from heeler.supervisor.model.pull_requests import PullRequest
from heeler.supervisor.pull_requests import status
from heeler.supervisor.pull_requests.github import Status
from heeler.supervisor.pull_requests.reconcile import pause
from support.github import URL, until_pull_request
from support.repos import commit_step, commits, git
from support.waiting import until


def alerts(heeler):
    return [event["detail"]["summary"] for event in heeler.events("pull_request.alert")]


def test_it_is_watched_from_its_opening_to_its_merge(heeler, github):
    says = 'echo "In $PWD/a with $GH_TOKEN"; echo "@all <b>fixes #1"'
    heeler.run_plan(
        commit_step("a", run=f"{commits('a')}; {says}", verify="test -e a"), commit_step("b")
    )
    assert heeler.error("plan", "land", "work", "--draft", code=2)["code"] == "usage"
    opened = heeler("plan", "land", "work", "--pr", "--draft")["pull_request"]
    wanted = {"url": URL, "state": "open", "checks": "none", "review": "none", "draft": True}
    assert wanted.items() <= opened.items()
    [created] = github.created
    for part in ("```mermaid", "`test -e a` passed", "In ./a with [hidden]", "`@all <b>fixes #1`"):
        assert part in created["body"]
    assert created["draft"]
    assert str(heeler.folder) not in created["body"]

    github.check("lint", "SUCCESS")
    github.check("tests", "")
    until_pull_request(heeler, checks="pending", alert=None)
    github.check("tests", "FAILURE")
    until_pull_request(heeler, checks="failed", failed=["tests"])
    github.decision = "CHANGES_REQUESTED"
    until_pull_request(heeler, review="changes_requested")
    heeler.kill_supervisor()
    assert f"{URL} (draft, checks failed: tests" in heeler.cli("plan", "status", "work").stdout
    github.until_asked()
    told = ["A check of the pull request has failed: tests.", "A reviewer has asked for changes."]
    assert alerts(heeler) == told
    assert [each["summary"] for each in heeler("message", "inbox")["messages"]] == told
    assert heeler("gc", "--branches", "--yes")["branches"] == {}
    assert "reviewThreads" not in github.requests

    # The squash is not fetched, so only GitHub can say that the work has landed.
    github.merge_commit, github.state = "1" * 40, "MERGED"
    until_pull_request(heeler, state="merged", alert=None)
    asked, base = len(github.requests), git(heeler.repo, "rev-parse", "main")
    assert heeler("plan", "status", "work")["landings"][-1]["commit"] == github.merge_commit
    assert "already" in heeler.cli("plan", "land", "work").stdout
    assert len(heeler("gc", "--branches", "--yes")["branches"]) == 2
    until(lambda: not list(heeler.home.environments.iterdir()), "the login to be forgotten")
    assert (len(github.requests), git(heeler.repo, "rev-parse", "main")) == (asked, base)


def test_it_outlasts_being_offline_logged_out_and_limited(heeler, github):
    run = heeler.shell(commits("a"), "--wait")["id"]
    heeler("land", run, "--pr")

    def until_trouble(outage, said):
        github.outage = outage
        heeler.until(lambda: said in (heeler("status", run)["pull_request"]["trouble"] or ""))

    until_trouble("offline", "GitHub cannot be reached")
    assert alerts(heeler) == []
    until_trouble("logged out", "gh auth login")
    github.limit_ends = int(time.time()) + 3
    until_trouble("rate limit", "rate limit")
    github.outage, github.decision = None, "APPROVED"
    until_pull_request(heeler, "status", run, review="approved", trouble=None, alert=None)
    assert time.time() > github.limit_ends
    assert len(alerts(heeler)) == 1

    github.state = "CLOSED"
    until_pull_request(heeler, "status", run, state="closed")
    assert heeler("gc", "--branches", "--yes")["branches"] == {}
    assert heeler("land", run, "--pr")["changed"]
    assert len(github.created) == 2


def check(conclusion, name="tests", at="1"):
    return {"name": name, "conclusion": conclusion, "startedAt": at}


def review(login, state):
    return {"author": {"login": login}, "state": state}


@pytest.mark.parametrize(
    ("answer", "checks", "verdict"),
    [
        ({}, "none", "none"),
        ({"statusCheckRollup": [check("SUCCESS"), check("SKIPPED", "docs")]}, "passed", "none"),
        ({"statusCheckRollup": [check("SUCCESS", at="2"), check("FAILURE")]}, "passed", "none"),
        ({"statusCheckRollup": [check("SUCCESS"), {"state": "PENDING"}]}, "pending", "none"),
        ({"statusCheckRollup": [{"context": "ci", "state": "ERROR"}]}, "failed", "none"),
        ({"statusCheckRollup": [check("SUCCESS")], "headRefOid": "old"}, "none", "none"),
        (
            {"reviews": [review("a", "CHANGES_REQUESTED"), review("a", "APPROVED")]},
            "none",
            "approved",
        ),
        (
            {"reviews": [review("a", "CHANGES_REQUESTED"), review("a", "COMMENTED")]},
            "none",
            "changes_requested",
        ),
    ],
)
def test_what_github_says_is_summed_up(answer, checks, verdict):
    times = dict.fromkeys(("pushed", "changed"), datetime.now(UTC))
    names = dict.fromkeys(("id", "url", "repo", "into", "branch"), "")
    record = PullRequest(head="new", replaced=("old",), **times, **names)
    found = status.updated(record, msgspec.convert(answer, Status))
    assert (found.state, found.head, found.checks, found.review) == ("open", "new", checks, verdict)


def test_looks_become_rare_while_nothing_happens_or_they_fail():
    assert [pause(3, quiet, 0) for quiet in (0, 60, 3600, 10**6)] == [3, 15, 60, 900]
    assert [pause(3, 0, failures) for failures in (1, 2, 10**4)] == [6, 12, 60]


@pytest.mark.parametrize(
    ("said", "published"),
    [
        ("Renamed old_name, for $5.", "> Renamed old_name, for $5."),
        ("```\n<!--", "> ```` ``` ````\n> `<!--`"),
        ("\x1b[31mSee /home/me/shop/a and /home/me/.ssh", "> `See ./a and ~/.ssh`"),
        ("Used hunter22", "> `Used [hidden]`"),
        (f"ghp_{'a' * 36} https://me:pw@host", "> `[hidden] https://[hidden]@host`"),
        ("DB_PASSWORD=abc make", "> `DB_PASSWORD=[hidden] make`"),
    ],
)
def test_published_text_stays_text_and_keeps_what_is_private(said, published):
    safe = Publisher({"HOME": "/home/me", "MY_TOKEN": "hunter22"}, "/state", ["/home/me/shop"])
    assert safe.quote(said, 100) == published
