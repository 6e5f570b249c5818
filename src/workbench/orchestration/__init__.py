"""Routers, parallel branches, pipelines and refinement loops that trace themselves."""
