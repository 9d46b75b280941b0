"""Which row of a long list is at the top of a window that has room for only some."""


def bounded(top: int, rows: int, room: int) -> int:
    return max(0, min(top, rows - room))


def following(top: int, cursor: int, margin: int, room: int) -> int:
    """Moved only as far as it takes to show the cursor, with a margin of rows around it."""
    return max(min(top, cursor - margin), cursor + margin + 1 - room)
