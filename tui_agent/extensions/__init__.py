"""What users and repositories add: instructions, skills, roles, hooks, MCP servers, plugins."""
