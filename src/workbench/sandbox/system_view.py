"""What of the host a bubblewrap sandbox shows: programs and libraries, and nobody's files."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

PYTHON_BIN = "/opt/python/bin"

# Not all of /usr and /etc: projects live in /usr/src, and credentials in /etc and /usr/local/etc.
SYSTEM_PATHS = (
    "/bin",
    "/lib",
    "/lib64",
    "/sbin",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/sbin",
    "/usr/share",
    "/etc/ImageMagick-6",
    "/etc/ImageMagick-7",
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/libreoffice",
    "/etc/matplotlibrc",
    "/var/cache/fontconfig",
)


def python_paths() -> list[Path]:
    """This interpreter and its libraries. Its prefix may be a project or a home, so not that."""
    executable = Path(sys.executable).resolve()
    paths = {executable}
    for prefix in (Path(sys.base_prefix), Path(sys.base_prefix).resolve()):
        lib = prefix / sys.platlibdir
        if prefix in (Path.home(), Path.home() / ".local"):
            paths |= {Path(sysconfig.get_path("stdlib")), *lib.glob("libpython*.so*")}
        else:
            paths.add(lib)
    return sorted(path for path in paths if path.exists())


@cache
def system_arguments() -> tuple[str, ...]:
    arguments: list[str] = []
    for path in map(Path, SYSTEM_PATHS):
        if path.is_symlink() and path.parent in (Path("/"), Path("/usr")):
            arguments += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            arguments += ["--ro-bind", str(path), str(path)]
    for path in python_paths():
        if not any(path.is_relative_to(shown) for shown in SYSTEM_PATHS):
            arguments += ["--ro-bind", str(path), str(path)]
    return (*arguments, *_python_arguments())


def _python_arguments() -> list[str]:
    """Make `python3` this interpreter, with this environment's packages."""
    arguments: list[str] = []
    for name in ("python", "python3"):
        arguments += ["--symlink", str(Path(sys.executable).resolve()), f"{PYTHON_BIN}/{name}"]
    if sys.prefix != sys.base_prefix:
        parts = {Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")}
        for part in sorted({*parts, Path(sys.prefix, "pyvenv.cfg")}):
            inside = Path(PYTHON_BIN).parent / part.relative_to(sys.prefix)
            arguments += ["--ro-bind-try", str(part), str(inside)]
    return arguments
