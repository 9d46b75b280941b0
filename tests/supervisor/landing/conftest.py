import pytest

from support.repos import git


@pytest.fixture
def remote(heeler):
    bare = heeler.folder / "remote.git"
    git(heeler.folder, "clone", "--bare", heeler.repo, bare)
    git(heeler.repo, "remote", "add", "origin", bare)
    git(heeler.repo, "push", "--set-upstream", "origin", "main")
    return bare


@pytest.fixture
def gh(heeler):
    """Stands in for `gh pr create`, and returns the file that has the arguments that it took."""
    taken, program = heeler.folder / "pull-request", heeler.folder / "programs/gh"
    program.write_text(f"""#!/bin/sh
        test "$1 $2" = "pr create" || exit 1
        test -e {taken}.logged-out && {{ echo 'Log in at https://forge.test/login' >&2; exit 4; }}
        test -e {taken} && {{ echo 'it already exists: https://forge.test/pull/1' >&2; exit 1; }}
        printf '%s\\0' "$@" > {taken}
        echo https://forge.test/pull/1
    """)
    program.chmod(0o700)
    return taken
