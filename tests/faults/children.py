"""Forked children, which start in milliseconds. Only for scripts, never for pytest's process."""

import json
import os
import signal
import sys
import traceback

from tests.support.waiting import TIMEOUT


class Child:
    """Runs `work(say)`. Iterating gives what it has said, until it ends."""

    def __init__(self, work):
        reading, writing = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            status = 1
            try:
                # So that a child that hangs fails, and is not left behind.
                signal.alarm(int(TIMEOUT))
                work(lambda said: os.write(writing, json.dumps(said).encode() + b"\n"))
                status = 0
            except BaseException:
                traceback.print_exc()
                sys.stderr.flush()
            finally:
                os._exit(status)
        os.close(writing)
        self._said = os.fdopen(reading)

    def __iter__(self):
        return map(json.loads, self._said)

    def finish(self, status=0):
        """Returns the rest of what it said."""
        with self._said:
            said = list(self)
        found = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        assert found == status, f"The child ended with {found}"
        return said
