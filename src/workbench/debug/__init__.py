"""Stops an agent, and finds the call that decided."""
