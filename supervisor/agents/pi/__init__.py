"""Pi, driven through an extension."""
