"""How a tool's process shuts itself in, inside a container, where it can't create namespaces.

It shares its user with the server, so Landlock keeps it from the library and from the server's
/proc, and seccomp from sockets. It runs beside `tool_process`, with only the standard library.
"""

import ctypes
import errno
import os
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_ALL_ACCESS = (1 << 15) - 1
_SCOPE_SIGNALS = 2
_GET_SECCOMP, _SET_SECCOMP, _NO_NEW_PRIVILEGES = 21, 22, 38

# Per machine: its audit number, and the calls to refuse. They are socket and io_uring_setup, which
# reach the network; setsid, which outlives a timeout; and chmod by path, which Landlock allows.
_MACHINES = {
    "x86_64": (0xC000003E, (41, 425, 112, 90, 268, 452)),
    "aarch64": (0xC00000B7, (198, 425, 157, 53, 452)),
}


def _call(function: str, *arguments: int | bytes) -> int:
    values = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _landlock_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def can_confine_files() -> bool:
    """Before version 3, Landlock lets any file be truncated."""
    return _landlock_version() >= 3


def can_confine_network() -> bool:
    if sys.platform != "linux" or os.uname().machine not in _MACHINES:
        return False
    try:
        _call("prctl", _GET_SECCOMP, 0, 0, 0, 0)
    except OSError:
        return False
    return True


def confine(readable: list[str], writable: list[str], files: bool, network: bool) -> None:
    """For good, and for every process that this one starts."""
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if files:
        _restrict_files(readable, [*writable, os.environ["TMPDIR"], os.devnull])
    if network:
        _filter_calls()


def _restrict_files(readable: list[str], writable: list[str]) -> None:
    scoped = _SCOPE_SIGNALS if _landlock_version() >= 6 else 0
    handled = struct.pack("=QQQ", _ALL_ACCESS, 0, scoped)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, access in ((readable, _EXECUTE | _READ_FILE | _READ_DIR), (writable, _ALL_ACCESS)):
        for path in paths:
            try:
                target = os.open(path, os.O_PATH)
            except FileNotFoundError:
                continue
            granted = access
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                granted &= _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", granted, target), 0)
            os.close(target)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _filter_calls() -> None:
    machine, refused = _MACHINES[os.uname().machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, refuse = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50000 | errno.EPERM)
    # Calls of another instruction set, or of x32, have other numbers: refuse them all.
    program = [(load, 0, 0, 4), (if_equal, 1, 0, machine), refuse]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), refuse]
    for number in refused:
        program += [(if_equal, 0, 1, number), refuse]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in program))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)
