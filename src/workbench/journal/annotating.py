"""Scores and notes from inside the code that is being recorded."""

import logging

from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.journal import Journal
from workbench.journal.runlog import RunLog

logger = logging.getLogger(__name__)


def annotate_here(journal: Journal, annotation: Annotation) -> None:
    """A failing disk is logged rather than raised, since the agent is still running."""
    try:
        log = journal.log()
        if call_in_parent := getattr(log, "call", None):
            call_in_parent(_annotate, annotation)
        else:
            _annotate(journal, log, annotation)
    except WorkbenchError as error:
        logger.warning("Workbench: a score or note was not saved. %s", error)


def _annotate(journal: Journal, log: RunLog, annotation: Annotation) -> None:
    AnnotationStore(journal).add(log.id, annotation)
