"""Trial-merges work while it is being done, to show where it clashes."""
