"""The agent tools: one server with the MCP SDK, behind a small relay for each agent."""
