"""The Review screen: changes, comments, handoffs and timelines."""
