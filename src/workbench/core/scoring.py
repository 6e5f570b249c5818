"""Scores and notes from inside the code that is being recorded."""

import logging

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.errors import StoreError
from workbench.journal.journal import Journal

logger = logging.getLogger(__name__)


def annotate_here(journal: Journal, annotation: Annotation) -> None:
    """A failing disk is logged rather than raised, since the agent is still running."""
    try:
        AnnotationStore(journal).add(journal.log().id, annotation)
    except StoreError as error:
        logger.warning("Workbench: a score or note was not saved. %s", error)
