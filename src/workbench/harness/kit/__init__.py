"""From a typed function to a conforming agent."""
