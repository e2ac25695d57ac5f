"""What a project holds beside its frames and objects: JSON values by key, such as its links."""

import json
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

LINKS = "links"
ABSENT = b""


class Link(NamedTuple):
    """Where two stretches of a track were joined. A place, since ids change and places do not."""

    frame: int
    x: float
    y: float
    """In the video's pixels."""
    margin: float
    """How much better this link was than the next best choice."""


def encode_value(value: object) -> bytes:
    return ABSENT if value is None else zlib.compress(json.dumps(value).encode(), 1)


def decode_value(data: bytes) -> Any:
    return None if data == ABSENT else json.loads(zlib.decompress(data))


def replace_links(
    stored: Iterable[Iterable[Any]], records: Iterable[tuple[range, Iterable[Iterable[Any]]]]
) -> list[Link]:
    """Each record in turn replaces the links of its frames."""
    by_frame: dict[int, list[Link]] = {}
    for frames, links in [(range(0), stored), *records]:
        for frame in frames:
            by_frame.pop(frame, None)
        for link in (Link(*fields) for fields in links):
            by_frame.setdefault(link.frame, []).append(link)
    return [link for frame in sorted(by_frame) for link in by_frame[frame]]
