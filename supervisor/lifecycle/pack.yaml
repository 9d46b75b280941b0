schema_version: 2
name: heeler
source: built in
# It is versioned with Heeler, and a lifecycle pins each of its skills by digest.
source_revision: "0000000000000000000000000000000000000000"
skills:
  - { name: heeler-define, bundled: heeler-define }
  - { name: heeler-plan, bundled: heeler-plan }
  - { name: heeler-implement, bundled: heeler-implement }
  - { name: heeler-verify, bundled: heeler-verify }
  - { name: heeler-review, bundled: heeler-review }
  - { name: heeler-deliver, bundled: heeler-deliver }
lifecycle:
  human_gate_after: plan
  stages:
    - id: define
      skills: [{ name: heeler-define, activation: required }]
    - id: plan
      skills: [{ name: heeler-plan, activation: required }]
    - id: implement
      skills: [{ name: heeler-implement, activation: required }]
    - id: verify
      skills: [{ name: heeler-verify, activation: required }]
    - id: review
      skills: [{ name: heeler-review, activation: required }]
    - id: deliver
      skills: [{ name: heeler-deliver, activation: required }]
