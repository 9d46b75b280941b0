"""The supervisor's process: its socket, the handlers, and the wiring of the reconcilers."""
