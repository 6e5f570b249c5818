"""Agent-made UI: components, their changes, and what the user does with them."""
