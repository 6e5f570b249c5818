"""The documents that a harness and its agents exchange."""
