"""The records, their states and their tables of transitions. Nothing here does I/O."""
