"""An invocation, from its request to its record."""
