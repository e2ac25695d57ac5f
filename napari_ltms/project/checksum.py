"""Checksums that travel at the end of stored bytes."""

import zlib

_SIZE = 4


def sealed(data: bytes, *context: int) -> bytes:
    """`data` with a checksum, which also covers the numbers that are stored beside it."""
    return data + zlib.crc32(data, zlib.crc32(repr(context).encode())).to_bytes(_SIZE, "little")


def unsealed(stored: object, *context: int) -> bytes | None:
    """The data that was sealed, or None if it is damaged."""
    if isinstance(stored, bytes) and sealed(data := stored[:-_SIZE], *context) == stored:
        return data
    return None
