"""tmux, git and processes, each behind one interface."""
