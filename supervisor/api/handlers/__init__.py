"""What the supervisor does for each operation. Importing this registers them all."""

from . import general, plans, runs, steps, watch

__all__ = ["general", "plans", "runs", "steps", "watch"]
