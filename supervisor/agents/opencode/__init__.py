"""OpenCode, driven through a plugin."""
