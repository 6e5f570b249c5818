"""All kinds of findings, the most pressing first."""

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.findings.cache import find_spoiled_caches
from workbench.analysis.findings.context import find_growth
from workbench.analysis.findings.critical_path import find_critical_path
from workbench.analysis.findings.errors import find_errors
from workbench.analysis.findings.model import Finding
from workbench.analysis.findings.repeats import find_repeats
from workbench.analysis.state import RunState
from workbench.analysis.transcript.fold import Transcript


def findings_of(state: RunState, transcript: Transcript, resolve: Resolve) -> list[Finding]:
    return [
        *find_errors(state),
        *find_repeats(state, resolve),
        *find_growth(state, transcript),
        *find_spoiled_caches(transcript),
        *find_critical_path(state),
    ]
