# Three agents read the code from different angles, and a fourth commits one ranked report.
# It runs as it is in any repository.
name: audit
steps:
  - &reader
    name: errors
    profile: scout
    workspace: dir:.
    prompt: |
      Find errors that are swallowed, or shown without their cause.
      Change nothing. Hand on your ten best findings, each with its file and line.

  - <<: *reader
    name: untested
    prompt: |
      Find important behaviour that no test covers.
      Change nothing. Hand on your ten best findings, each with its file and line.

  - <<: *reader
    name: docs
    prompt: |
      Find statements in the documentation that the code contradicts.
      Change nothing. Hand on your ten best findings, each with its file and line.

  - name: report
    needs: [errors, untested, docs]
    prompt: |
      Check each finding in the handoffs against the code, and drop those that do not hold.
      Commit the rest as AUDIT.md, the most harmful first.
    verify: test -s AUDIT.md
