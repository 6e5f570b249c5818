"""A cell's own code, and which recorded cell a running one stands for."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from workbench.replay.steps.step import ReplayStep

_CONTROL = re.compile(
    r"(?P<indent>\s*)%(?:workbench\s+(?P<verb>record|replay|fork|step|stop)"
    r"|(?:re|un)?load_ext\s+workbench)(?:\s|$)"
)
# Run again in the notebook that it wrote, this line would overwrite it.
_EXPORT = re.compile(r"(?P<indent>\s*)[\w.]+\.export\([^#\n]*\.ipynb[^#\n]*\)\s*$")
_WORD = re.compile(r"\w+")
_LEAST_LIKENESS = 0.6
_MOST_WORDS = 2000


def own_code(source: str, *, whole: bool = False) -> str:
    """Without the lines that steer a run and, unless `whole`, without what follows a `stop`."""
    lines, stopped = [], False
    for line in source.replace("\r\n", "\n").split("\n"):
        if control := _CONTROL.match(line):
            stopped = control["verb"] == "stop" and not whole
        if stopped:
            continue
        if not (steering := control or _EXPORT.match(line)):
            lines.append(line)
        elif steering["indent"]:
            lines.append(f"{steering['indent']}pass")
    return "\n".join(lines).strip("\n").rstrip()


def recognise(
    steps: Sequence[ReplayStep], code: str, cell_id: str | None, last: int
) -> ReplayStep | None:
    """By its code, else by its id, else by likeness. `last` is the number of the step run last."""
    same_id = [step for step in steps if cell_id in step.cell_ids]
    same_code = [step for step in steps if step.code == code]
    equals = (
        [step for step in same_id if step.code == code]
        or same_code
        or _most_alike(same_id, code, 0)
        # A guess is only worth making where there is something to serve.
        or _most_alike([step for step in steps if step.takes], code, _LEAST_LIKENESS)
    )
    later = [step for step in equals if step.number > last]
    again = [step for step in equals if step.number == last]
    return next(iter(later or again or equals), None)


def _most_alike(steps: Sequence[ReplayStep], code: str, least: float) -> list[ReplayStep]:
    comparer = SequenceMatcher(b=_words(code), autojunk=False)
    likeness = {}
    for step in steps:
        comparer.set_seq1(_words(step.code))
        likeness[step] = comparer.ratio() if comparer.quick_ratio() >= least else -1
    best = max([least, *likeness.values()])
    return [step for step in steps if likeness[step] == best]


def _words(code: str) -> list[str]:
    return _WORD.findall(code)[:_MOST_WORDS]
