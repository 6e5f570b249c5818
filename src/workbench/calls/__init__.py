"""Every call of a model or a tool, and the one chain of interceptors that it passes."""
