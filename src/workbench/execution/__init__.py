"""Execution workspaces: a shell and a file area for each conversation, with a queue behind them."""
