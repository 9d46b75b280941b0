"""What the supervisor does for each operation. Importing this registers them all."""

from . import (
    authoring,
    deciding,
    editing,
    general,
    landing,
    lifecycle,
    messaging,
    plans,
    recovery,
    runs,
    stages,
    steps,
    subagents,
    trash,
    turns,
    watch,
)

__all__ = [
    "authoring",
    "deciding",
    "editing",
    "general",
    "landing",
    "lifecycle",
    "messaging",
    "plans",
    "recovery",
    "runs",
    "stages",
    "steps",
    "subagents",
    "trash",
    "turns",
    "watch",
]
