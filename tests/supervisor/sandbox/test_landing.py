"""Work from a sandbox is tested on the tree that lands, like any other."""

from support.repos import commit, commit_step, git


def test_a_pass_on_edits_inside_a_submodule_does_not_count(heeler):
    nest = "git init lib; git -C lib commit -m 1 --allow-empty; git add lib; git commit -m lib"
    check = "test -e lib/edit"
    step = {"name": "a", "run": f"{nest}; touch lib/edit", "verify": check}
    heeler.run_plan(step, verify=check, sandbox=True)
    assert heeler.error("plan", "land", "work", code=1)["code"] == "verify_failed"


def test_its_checks_see_what_a_sparse_checkout_leaves_out(heeler):
    commit(heeler.repo, {"mine/file": "x", "theirs/file": "x"})
    git(heeler.repo, "sparse-checkout", "set", "mine")
    check = 'test -e theirs/file && test -z "$(git status --porcelain)"'
    heeler.run_plan(commit_step("a"), verify=check, sandbox=True)
    landed = heeler("plan", "land", "work")
    assert (landed["verdict"], landed["warnings"]) == ("tested", [])
