"""Finds the call that decided a failure, by forking the run."""
