"""The commands of the agent harness."""
