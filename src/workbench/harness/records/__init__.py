"""What each invocation leaves behind."""
