"""Puts trials' scores on their own runs too, where filters and SQL find them."""

import asyncio

from workbench.experiments.trials import Trial
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation, new_score
from workbench.journal.reader import Reader

_SECONDS_BETWEEN_SAVES = 1.0


class RunScores:
    def __init__(self, reader: Reader) -> None:
        self._store = AnnotationStore(reader)
        self._unsaved: dict[str, list[Annotation]] = {}

    def add(self, trial: Trial) -> None:
        self._unsaved[trial.outcome.run] = [
            new_score(each.name, each.value, None, each.reason, "code")
            for each in trial.scores
            if each.value is not None
        ]

    def save(self) -> None:
        self._store.add_to_each(self._unsaved)

    async def save_now_and_then(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
            unsaved, self._unsaved = self._unsaved, {}
            try:
                await asyncio.to_thread(self._store.add_to_each, unsaved)
            except BaseException:
                self._unsaved |= unsaved  # `save` tries again, and raises.
                raise
