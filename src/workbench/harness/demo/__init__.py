"""Four agents that work offline, with no model."""
