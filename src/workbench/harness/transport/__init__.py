"""A2A, as the harness and its agents speak it."""
