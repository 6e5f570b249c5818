"""What the journal, the memory and the artifacts share when their store is PostgreSQL."""
