"""Workflow templates, compiled to plans."""
