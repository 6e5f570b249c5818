"""A deployment's configuration."""
