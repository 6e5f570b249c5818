"""What the Experiments view shows."""
