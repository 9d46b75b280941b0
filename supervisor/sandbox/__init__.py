"""Confines a command with bubblewrap, and keeps what it leaves behind from running outside."""
