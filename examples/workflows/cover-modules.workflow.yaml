name: cover-modules
version: 1
description: Find the modules with the weakest tests, strengthen each, and merge the results.

params:
  repo: {type: string, default: .}
  test: {type: string, required: true}    # the command that runs the tests

roles:
  surveyor: {lane: profile}
  tester: {lane: profile}

stages:
  - id: survey
    role: surveyor
    title: Find the weakest tests
    body: List the modules whose behaviour is least tested, the worst first. Change nothing.
    workspace: dir:${params.repo}
    expand_out: {key: modules, max: 8, item: {path: string, gap: string}}

  - id: cover
    role: tester
    expand: {over: survey.modules, as: module}
    title: Test ${module.path}
    body: |
      Add tests for ${module.path}, in a file of their own. What is missing: ${module.gap}
      Leave the module as it is, and report any fault that you find.
    workspace: worktree:${params.repo}
    verify: {command: "${params.test}", retry: 1}

  - id: tidy
    role: tester
    needs: [cover]
    title: Tidy the new tests
    body: Move the set-up that the new tests repeat into shared fixtures.
    workspace: worktree:${params.repo}
    verify: {command: "${params.test}", retry: 1}

  - id: accept
    needs: [tidy]
    gate: human
