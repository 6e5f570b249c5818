"""A picture too large to be kept inline. Not all environments have Pillow."""

import base64
import random
import struct
import zlib

SIDE = 200


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


_rows = b"".join(b"\0" + random.Random(row).randbytes(3 * SIDE) for row in range(SIDE))
HEAD = b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", struct.pack(">2I5B", SIDE, SIDE, 8, 2, 0, 0, 0))
PNG = HEAD + _chunk(b"IDAT", zlib.compress(_rows)) + _chunk(b"IEND", b"")
BASE64 = base64.b64encode(PNG).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"


def is_the_picture(encoded):
    """Whole, though a framework may have compressed it anew."""
    data = base64.b64decode(encoded, "-_" if "_" in encoded else None, validate=True)
    return data.startswith(HEAD) and data.endswith(PNG[-12:])


def looking(answer):
    return [("look", {"at": "parcel"}), answer]
