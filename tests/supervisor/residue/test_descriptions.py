"""What `heeler recover` says of each residue."""

from support.heeler import by_name
from support.hosts import Box
from support.repos import commit, commits


def test_a_worktree_that_a_step_left_on_a_host_is_named_by_its_folder_there(heeler):
    Box(heeler)
    heeler.agent("doer", f"{commits('a')} && heeler step done")
    littering = {"name": "a", "prompt": "Work.", "verify": "test ! -f more || touch junk"}
    steps = heeler.run_plan(littering, host="box", agent="doer")
    heeler.until_run(steps["a"]["run"], state="closed")
    commit(heeler.repo, {"more": "x"})
    step = by_name(heeler("plan", "refresh", "work", "--base", "--wait"))["a"]

    heeler.until_residue({"work/a": "retained"})
    assert f"kept: box:{step['worktree']}" in heeler.cli("recover").stdout
