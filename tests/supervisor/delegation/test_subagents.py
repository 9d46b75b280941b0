"""A parent is told where its subagents' work is, and for how long."""

from pathlib import Path

from heeler.supervisor.api.client import Client
from heeler.supervisor.api.tools import Catalog


def test_the_catalog_adds_plain_artifacts_that_the_journal_lacks_and_no_bodies(
    heeler, lead, delegate
):
    (child := delegate()).answer("Its body.")
    artifact = Path(child.until(delivery="delivered")["artifact"])
    (forgotten := artifact.with_name("r000001.md")).write_text("Its body.")
    artifact.with_name("r000002.md").symlink_to(heeler.repo / "README.md")

    text = Client(heeler.home).call(Catalog(conversation=lead.run["conversation"])).text

    assert text.count(str(artifact)) == 1
    assert f"may be incomplete): {forgotten}" in text
    assert "r000002" not in text and "Its body." not in text


def test_starting_a_worker_warns_that_its_worktree_will_go(tools):
    assert "warnings" not in tools("subagent_start", profile="scout", task="Look.")
    [warning] = tools("subagent_start", profile="worker", task="Build.")["warnings"]
    assert "worktree is removed" in warning
