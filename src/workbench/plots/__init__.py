"""Plotly figures of a run, and across runs."""
