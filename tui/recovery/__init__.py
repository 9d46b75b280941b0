"""The Recovery screen: residue, and what to do about it."""
