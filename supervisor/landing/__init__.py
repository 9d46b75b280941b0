"""Brings finished work home, checks a plan against git, and clears landed branches."""
