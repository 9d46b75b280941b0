"""Runs: their launch, their turns and their clean-up."""
