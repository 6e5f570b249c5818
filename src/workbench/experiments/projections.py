"""Answers the Experiments view. Every view loads this, so the rest is imported on first use."""

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import AnnotationError, new_score
from workbench.journal.reader import Reader
from workbench.views.projections import answers
from workbench.views.protocol.experiments import (
    CaseDetail,
    CaseRequest,
    Costs,
    CostsRequest,
    ExperimentsRequest,
    ExperimentTable,
    LabelRequest,
)
from workbench.views.protocol.replies import Done


@answers.register(ExperimentsRequest)
def table(reader: Reader, shown: str, ask: ExperimentsRequest) -> ExperimentTable:
    from workbench.experiments.view import table
    from workbench.experiments.view.catalog import catalog_of

    with catalog_of(reader) as catalog:
        return table.table_of(catalog, reader.info(shown), ask)


@answers.register(CaseRequest)
def case(reader: Reader, _shown: str, ask: CaseRequest) -> CaseDetail:
    from workbench.experiments.view.case import case_detail
    from workbench.experiments.view.catalog import catalog_of

    with catalog_of(reader) as catalog:
        return case_detail(catalog, ask)


@answers.register(CostsRequest)
def costs(reader: Reader, _shown: str, ask: CostsRequest) -> Costs:
    from workbench.experiments.view import summary
    from workbench.experiments.view.catalog import catalog_of

    with catalog_of(reader) as catalog:
        return summary.costs_of(catalog, ask.score)


@answers.register(LabelRequest)
def label(reader: Reader, _shown: str, ask: LabelRequest) -> Done:
    if reader.info(ask.trial) is None:
        raise AnnotationError("This trial's run, which would hold the label, no longer exists.")
    annotations = AnnotationStore(reader)
    if ask.value is not None:
        annotations.add(ask.trial, new_score(ask.score, ask.value, None, "", "human"))
        return Done()
    for each in annotations.of(ask.trial):
        if (each.name, each.span, each.source) == (ask.score, None, "human"):
            annotations.remove(ask.trial, each.id)
    return Done()
