name: upgrade-dependencies
version: 1
description: Study each outdated dependency side by side, and upgrade once you have agreed.

params:
  repo: {type: string, default: .}
  older_than_days: {type: integer, default: 90}

roles:
  reader: {lane: profile}
  upgrader: {lane: profile}

stages:
  - id: list
    role: reader
    title: List outdated dependencies
    body: List the direct dependencies that have had a newer release for ${params.older_than_days} days.
    workspace: dir:${params.repo}
    expand_out: {key: packages, max: 20, item: {name: string, current: string, latest: string}}

  - id: study
    role: reader
    expand: {over: list.packages, as: package}
    title: Study ${package.name} ${package.latest}
    body: |
      Find what changed in ${package.name} from ${package.current} to ${package.latest}, and which
      of our files that affects. Change nothing.
    workspace: dir:${params.repo}

  - id: agree
    needs: [study]
    gate: human
    body: Read the studies. Say with --note which upgrades to leave out.

  - id: upgrade
    role: upgrader
    needs: [agree]
    title: Upgrade the dependencies
    body: Make one commit for each upgrade that the operator's note does not rule out.
    workspace: worktree:${params.repo}
