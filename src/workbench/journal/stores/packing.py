"""A batch's records as a database holds them: JSON Lines, which may be one Zstandard frame."""

import zstandard

from workbench.db.errors import StoreError
from workbench.journal.batch import Batch

_WORDY_RECORD_BYTES = 512


def packed(batch: Batch) -> bytes:
    """Plain spans stay as they are, since compressing lets go of the GIL."""
    count = batch.last_seq + 1 - batch.first_seq
    is_wordy = len(batch.data) > _WORDY_RECORD_BYTES * max(count, 2)
    return zstandard.compress(batch.data) if is_wordy else batch.data


def repacked(stored: bytes, records: bytes) -> bytes:
    """In the form that they replace, so that a store stays in its format."""
    return zstandard.compress(records) if stored.startswith(zstandard.FRAME_HEADER) else records


def unpacked(stored: bytes) -> bytes:
    try:
        return zstandard.decompress(stored) if stored[:4] == zstandard.FRAME_HEADER else stored
    except zstandard.ZstdError as error:
        raise StoreError(f"The store holds a damaged record: {error}") from error
