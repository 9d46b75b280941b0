"""Claude Code, driven through its hooks and its inbox socket."""
