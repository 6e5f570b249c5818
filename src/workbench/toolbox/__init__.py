"""Tools that an agent writes: checked, run in a sandbox, and kept in a library per user."""
