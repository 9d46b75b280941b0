"""The governed lifecycle: a pack compiled to a plan, and the checks on its stages."""
