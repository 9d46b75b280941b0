"""Codex. Its hook is in this package, so nothing is imported here."""
