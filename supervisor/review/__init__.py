"""What the operator reviews: changes, comments on their lines, and where the time went."""
