"""The cockpit, and what opens over it."""
