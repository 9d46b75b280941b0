"""Decisions and effects."""
