"""Watchdogs that stop a stalled, looping or worsening agent, and fallback between models."""
