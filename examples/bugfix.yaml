# Proves a bug with a failing test before anybody fixes it, and has the fix reviewed.
# Rewrite the first prompt, and replace `make test` with your own command.
name: bugfix
steps:
  - name: baseline
    title: The tests pass before anything changes
    run: make test

  - name: reproduce
    needs: [baseline]
    prompt: |
      Reported: a discount code is applied twice when the cart is reloaded.
      Commit a test that fails because of this bug. Do not fix it.
      Hand on the test's name and what you take to be the cause.
    verify: "! make test"

  - name: fix
    needs: [reproduce]
    prompt: Fix the cause of the failing test, and the same mistake anywhere else. Keep the test.
    verify: make test

  - name: review
    needs: [fix]
    prompt: |
      Review the commits on this branch, and change nothing.
      Fail this step, with your reasons, if the fix hides a symptom or weakens a test.
