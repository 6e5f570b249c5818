"""Cases run through the whole harness, scored on Inspect AI and compared with a baseline."""
