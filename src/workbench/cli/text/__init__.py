"""A run as lines of plain text, for a terminal and for MCP. What an agent said is indented."""
