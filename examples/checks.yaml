# Lints, type-checks and tests Heeler's own last commit side by side, then joins the results.
# It needs no agent. From the root of this repository:
#
#   heeler plan run examples/checks.yaml --wait
#
# Each check builds a virtual environment in a worktree of its own, so you can go on editing.
name: checks
steps:
  - name: lint
    run: |
      set -e
      make .venv/ready-dev
      .venv/bin/ruff check .
      .venv/bin/ruff format --check .

  - name: types
    run: make .venv/ready-dev && .venv/bin/pyright

  - name: tests
    run: make test

  - name: passed
    needs: [lint, types, tests]
    run: git log -1 --format='Lint, types and tests pass on %h, "%s".'
