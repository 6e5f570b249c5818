"""A run as a conversation, with each message once."""
