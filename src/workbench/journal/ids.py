"""Random ids, in hex."""

import os
import random

# Our own generator: `random.seed(0)` in a notebook must neither repeat ids nor feel our draws.
_random = random.Random()
_random_bits = _random.getrandbits
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_span_id() -> str:
    return _random_bits(64).to_bytes(8).hex()


def new_trace_id() -> str:
    return _random_bits(128).to_bytes(16).hex()


def new_run_id() -> str:
    # A forked child names its runs in a hook that may come before the one that reseeds.
    return os.urandom(8).hex()
