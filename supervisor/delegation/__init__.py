"""Parents, their subagents, and the messages that reach an agent."""
