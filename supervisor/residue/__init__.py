"""What runs have left behind: finding it, and bringing it back."""
