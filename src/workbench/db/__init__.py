"""Connections to the databases that every feature keeps its data in."""
