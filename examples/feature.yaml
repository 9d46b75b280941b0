# Builds a feature in two halves against an interface that you approve first.
# Rewrite the first prompt, and replace `make test` with your own command.
name: feature
steps:
  - name: interface
    prompt: |
      We want users to be able to export their orders as CSV.
      Design the interface between server and client, and commit it as types or a schema.
      Do not implement it. Hand on what the two halves must agree on.

  - name: interface-ok
    title: Is this the interface that you want?
    needs: [interface]
    gate: human

  - name: server
    needs: [interface-ok]
    prompt: Implement the server's half of the new interface, with tests. Leave the client alone.
    verify: make test

  - name: client
    needs: [interface-ok]
    prompt: Implement the client's half of the new interface, with tests. Leave the server alone.
    verify: make test

  - name: together
    needs: [server, client]
    prompt: Both halves are merged here. Add an end-to-end test, and mend whatever it shows.
    verify: make test
