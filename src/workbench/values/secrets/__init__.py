"""The three ways to know a secret: by its name, by its shape, and from the environment."""
