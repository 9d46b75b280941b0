name: count-lines
version: 1
description: A fan-out that needs no model. Bind its role to a profile whose agent is `shell`.

params:
  repo: {type: string, default: .}

roles:
  script: {lane: profile}

stages:
  - id: choose
    role: script
    body: |
      heeler step done --metadata '{"kinds": [{"suffix": "md"}, {"suffix": "py"}]}'
    workspace: dir:${params.repo}
    expand_out: {key: kinds, item: {suffix: string}}

  - id: count
    role: script
    expand: {over: choose.kinds, as: kind}
    title: Count the lines in *.${kind.suffix}
    body: git grep -h '' -- "*.${kind.suffix}" | wc -l
    workspace: dir:${params.repo}
