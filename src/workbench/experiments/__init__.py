"""Runs an agent on cases, and tells whether a change made it better."""
