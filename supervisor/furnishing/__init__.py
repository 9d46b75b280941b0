"""Sets a worktree up as its repository's `.heeler.toml` asks, and tears that down again."""
