"""Formats that hold a conversation and no spans. Each module reads one into a `Conversation`."""
