"""Watches pull requests to their end, and takes their feedback back to the agents."""
