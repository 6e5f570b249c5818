"""`python -m tests.faults.fuzz`: feeds changed inputs to parsers, and keeps those that fail.

Each parser in `parsers.py` gets 2,000 inputs. It takes `PARSER…`, `--inputs N` and `--seed N`.

It changes values and bytes of valid inputs, without coverage guidance. A parser must read an input
or refuse it with its own error, and an imported run must then be readable and exportable. It saves
an input for each kind of fault, and then exits with 1.
"""

import argparse
import logging
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from random import Random

from tests.faults.mutation import mutate
from tests.faults.parsers import PARSERS

MOST_INPUT_BYTES = 50_000
MOST_KEPT_INPUTS = 200
MOST_MEMORY_BYTES = 2 * 2**30
MOST_SECONDS_PER_INPUT = 20


class TooSlow(BaseException):
    """No `Exception`, which a parser might take for a reason to refuse."""


def accepts(parser, data):
    """Raises whatever is not one of the parser's own refusals."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_bytes(data)
        try:
            parser.parse(path)
        except parser.refusals:
            return False
    return True


def trials(parser, count, seed):
    """Each input, with the fault that it caused or None. Accepted ones are changed further."""
    with tempfile.TemporaryDirectory() as folder:
        seeds = parser.seeds(Path(folder))
    assert all(accepts(parser, data) for data in seeds)
    random, kept = Random(seed), list(seeds)
    for _ in range(count):
        data = mutate(random.choice(random.choice([seeds, kept])), random)[:MOST_INPUT_BYTES]
        try:
            if accepts(parser, data):
                kept = [*kept[-MOST_KEPT_INPUTS:], data]
        except (Exception, TooSlow) as fault:
            yield data, fault
        else:
            yield data, None


def place_of(fault):
    frames = traceback.extract_tb(fault.__traceback__)
    frame = ([each for each in frames if "/workbench/" in each.filename] or frames)[-1]
    return f"{type(fault).__name__} at {frame.filename}:{frame.lineno}"


def too_slow(*_):
    raise TooSlow


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*", help=f"of {', '.join(PARSERS)}; default: all")
    arguments.add_argument("--inputs", type=int, default=2000, help="for each parser")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        arguments.error(f"there is no parser {min(unknown)}")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    signal.signal(signal.SIGALRM, too_slow)
    logging.disable()
    warnings.simplefilter("ignore")
    names, places = options.parsers or list(PARSERS), set()
    for name in names:
        signal.alarm(MOST_SECONDS_PER_INPUT)
        for data, fault in trials(PARSERS[name], options.inputs, options.seed):
            signal.alarm(MOST_SECONDS_PER_INPUT)
            if fault and (place := place_of(fault)) not in places:
                places.add(place)
                with tempfile.NamedTemporaryFile(prefix=f"fuzz-{name}-", delete=False) as file:
                    file.write(data)
                print(f"{file.name}: {place}: {ascii(str(fault))[:150]}", flush=True)
    signal.alarm(0)
    print(f"{len(names)} parsers, {len(names) * options.inputs} inputs, {len(places)} faults")
    sys.exit(bool(places))


if __name__ == "__main__":
    main()
