"""Every message between a feed and a front end. `js/src/protocol/` is generated from this.

Both ends ship together, so this is not a stored format. Times are milliseconds since the Unix
epoch. Each feature declares its own commands, in its `view_commands.py`.
"""
