"""The grounding rules and the source check."""
