"""What the supervisor does for each operation. Importing this registers them all."""

from . import general, plans, recovery, runs, steps, subagents, trash, turns, watch

__all__ = ["general", "plans", "recovery", "runs", "steps", "subagents", "trash", "turns", "watch"]
