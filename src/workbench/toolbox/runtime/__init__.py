"""The server that runs generated tools: in a container, or on a thread for bubblewrap."""
