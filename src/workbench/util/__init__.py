"""One helper for each thing that any program needs."""
