"""Shows tmux panes as cells, and sends them keys."""
