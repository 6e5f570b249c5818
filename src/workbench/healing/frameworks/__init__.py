"""One module per agent framework, which passes its tool calls through the gate."""
