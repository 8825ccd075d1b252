"""What the command line, MCP and HTTP have in common."""
