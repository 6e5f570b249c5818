"""All that a file gives away, for tests of leaks: a search of its bytes misses what is packed."""

import re
import sqlite3
from contextlib import closing, suppress

import zstandard


def with_frames(data):
    """Followed by the content of each Zstandard frame in it."""
    found = [data]
    for header in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with suppress(zstandard.ZstdError):
            unpacker = zstandard.ZstdDecompressor().decompressobj()
            found.append(unpacker.decompress(memoryview(data)[header.start() :]))
    return b"\n".join(found)


def all_in(path):
    found = [path.read_bytes()]
    # A row may lie across pages. A copy is read, since opening the file would disturb its locks.
    if path.name == "journal.db" and found[0]:
        with closing(sqlite3.connect(":memory:")) as db, suppress(sqlite3.Error):
            db.deserialize(found[0][:18] + b"\1\1" + found[0][20:])
            rows = db.execute("SELECT data FROM blobs UNION ALL SELECT records FROM segments")
            found += [data for (data,) in rows]
    return b"\n".join(map(with_frames, found))
