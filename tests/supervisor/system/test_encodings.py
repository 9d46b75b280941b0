"""Repositories whose file names and messages are not UTF-8."""

import os
import sys

import pytest

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client
from support.repos import commit, git
from support.stages import Job

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="APFS refuses such names")

CAFE, CAFE_GRAVE = os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")
ADD_CAFE = r"""echo x >"$(printf 'caf\351')" && git add . && git commit -qm Add"""


def test_a_step_that_leaves_its_scope_for_such_a_file_finishes_and_lands(heeler):
    steps = heeler.run_plan({"name": "a", "run": ADD_CAFE, "touches": "docs/"})
    assert (steps["a"]["status"], steps["a"]["outside"]) == ("done", ["caf\ufffd"])
    heeler("plan", "land", "work")
    assert (heeler.repo / CAFE).read_text() == "x\n"


def test_such_a_file_is_named_when_it_keeps_a_worktree(heeler):
    [kept] = heeler.shell(r"""touch "$(printf 'caf\351')" """, "--wait")["retained"]
    assert kept["reason"].endswith(r"changes: caf\xe9")


def test_an_error_may_name_such_a_file(heeler):
    commit(heeler.repo, {".gitignore": "caf*\n", ".heeler.toml": '[worktree]\ncopy = "caf*"\n'})
    (heeler.repo / CAFE).symlink_to(heeler.folder)
    error = heeler.error("start", "--agent", "shell", "true", code=1)
    assert "caf?, which leads out of the working tree" in error["message"]


def test_the_forms_offer_the_other_files(heeler):
    commit(heeler.repo, {f"{name}.yaml": "steps: []\n" for name in (CAFE, "plan")})
    heeler("info")
    found = Client(heeler.home, heeler.repo).call(operations.FindFiles(kind="plan"))
    assert found.files == ["plan.yaml"]


def test_a_lifecycle_captures_each_such_file(heeler, puppets):
    worker = (job := Job(heeler)).at("implement")
    for name in (CAFE, CAFE_GRAVE):
        (worker.folder / name).write_text("x\n")
    job.complete(worker)
    job.through("deliver")
    delivery = job.status()["delivery"]
    assert delivery["changed_paths"] == ["README.md", r"caf\xe8", r"caf\xe9", "logo 犬.bin"]
    git(heeler.repo, "apply", delivery["patch"])
    assert (heeler.repo / CAFE).read_text() == "x\n"


def test_a_trailer_counts_whatever_encoding_the_log_is_shown_in(heeler):
    git(heeler.repo, "config", "i18n.logOutputEncoding", "ISO-8859-1")
    heeler.start_plan({"name": "café", "text": "Open it."})
    heeler("step", "claim", "work/café", "--as", "me")
    git(heeler.repo, "commit", "-q", "--allow-empty", "-m", "Open\n\nHeeler-Step: work/café")
    done = heeler("step", "done", "work/café")
    assert done["commits"] == [git(heeler.repo, "rev-parse", "HEAD")]
