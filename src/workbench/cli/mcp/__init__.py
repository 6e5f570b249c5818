"""`workbench mcp`: a store's runs, read-only, for coding assistants."""
