"""The command line, generated from the declared operations."""
