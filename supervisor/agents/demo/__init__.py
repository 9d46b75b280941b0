"""The `demo` agent: scripted, but it really edits, tests and commits."""
