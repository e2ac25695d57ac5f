"""Which packet of a video file holds which frame.

Packets are numbered in the order they are stored, and the number replaces the timestamp on the
way into the decoder. Each frame then says which packet it came from, however it was reached
and whatever the file's own timestamps are.
"""

import hashlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from napari_ltms.io.cache import cached_index
from napari_ltms.io.files import fingerprint_files
from napari_ltms.io.limits import MAX_PIXELS, Unusable, check_one_size, check_size

CONTAINERS = (
    "mov,matroska,avi,gif,mpegts,mpeg,asf,flv,ogg,mxf,nut,dv,ivf,h264,hevc,m4v,mpegvideo,"
    "yuv4mpegpipe,mjpeg,mpjpeg,jpeg_pipe,apng,webp_anim"
)
"""Playlists are left out: they would have FFmpeg open other files and addresses."""
ANIMATIONS = ("gif", "apng", "webp_anim")
"""Their frames are drawn over those before them, whatever their flags say."""
ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "mpeg4", "ffv1")
EMPTY_MPEG4_PACKET = 20
"""Bytes. A shorter packet may be a placeholder that decodes to nothing."""
MISSING_END = 1.0
"""Seconds that a file may end before its stated duration and still count as whole."""
UNSTATED_AVI_FRAMES = 2**30
"""The length that FFmpeg leaves in the header when it writes to a pipe."""
MOST_REORDERED = 16
"""Frames. A clock that goes back further than any codec reorders has been restarted."""
LONG = 1000
"""Packets. Decoding this many to index them takes long enough for the result to be kept."""
NO_TIME = np.iinfo(np.int64).min
PACKET = np.dtype([(name, np.int64) for name in ("pts", "dts", "pos", "size", "key", "discard")])


@dataclass(frozen=True)
class MovieIndex:
    packets: NDArray[np.void]
    frame_of_packet: NDArray[np.int64]
    """-1 for a packet that shows no frame."""
    entry_packets: NDArray[np.int64]
    """Where decoding can start. The first is packet 0."""
    entry_frames: NDArray[np.int64]
    """The first frame that each of those gives."""
    times: NDArray[np.float64]


def open_stream(path: Path) -> tuple[InputContainer, VideoStream]:
    try:
        container = av.open(path, container_options={"format_whitelist": CONTAINERS})
    except av.InvalidDataError, av.EOFError, av.ArgumentError:
        raise Unusable("is not a video, or is truncated or damaged.") from None
    try:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & cover]
        if not streams or streams[0].codec_context is None:
            raise Unusable("holds no video that can be decoded.")
        stream = streams[0]
        check_size(stream.codec_context.height or 1, stream.codec_context.width or 1)
    except Unusable:
        container.close()
        raise
    stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}
    stream.codec_context.thread_type = "AUTO"
    return container, stream


def stored_packets(container: InputContainer, stream: VideoStream) -> Iterator[Any]:
    return (packet for packet in container.demux(stream) if packet.size)


def index_movie(path: Path) -> MovieIndex:
    container, stream = open_stream(path)
    with container:
        packets = list_packets(container, stream, path.stat().st_size)
        if timestamps_give_order(container, stream, packets):
            shown = np.flatnonzero(packets["discard"] == 0)
            order = shown[np.argsort(packets["pts"][shown])]
            entries = np.flatnonzero(packets["key"])
            entry_frames = np.searchsorted(packets["pts"][order], packets["pts"][entries])
        else:
            order = decoded_order(path) if len(packets) < LONG else cached_order(path, packets)
            is_key = packets["key"][order] * (container.format.name not in ANIMATIONS)
            entry_frames = np.flatnonzero(is_key)
            entries = order[entry_frames]
        if len(order) == 0:
            raise Unusable("holds no frame that can be decoded.")
        rate = stream.average_rate or stream.guessed_rate or 25
        times = frame_times(packets[order], float(stream.time_base or 0), float(rate))
    frame_of_packet = np.full(len(packets), -1)
    frame_of_packet[order] = np.arange(len(order))
    return MovieIndex(
        packets, frame_of_packet, np.append(0, entries), np.append(0, entry_frames), times
    )


def list_packets(container: InputContainer, stream: VideoStream, size: int) -> NDArray[np.void]:
    rows = array("q")
    end = 0.0
    cut = False
    for packet in container.demux():
        if not packet.size:
            continue
        pts, dts = (NO_TIME if time is None else time for time in (packet.pts, packet.dts))
        time_base = packet.time_base
        end = max(end, (pts + (packet.duration or 0)) * time_base.numerator / time_base.denominator)
        if packet.stream_index == stream.index:
            flags = packet.is_keyframe, packet.is_discard
            rows.extend((pts, dts, packet.pos or 0, packet.size, *flags))
            cut = packet.is_corrupt
    packets = np.frombuffer(rows, PACKET)
    check_size(1, 1, len(packets) or 1)
    name = container.format.name
    if name.startswith("mov") and len(stream.index_entries):
        last = stream.index_entries[len(stream.index_entries) - 1]
        cut |= last.pos + last.size > size
    elif name.startswith("matroska"):
        cut |= end < (container.duration or 0) / av.time_base - MISSING_END
    elif name == "avi" and len(packets) and stream.frames != UNSTATED_AVI_FRAMES:
        missing = stream.frames - 1 - int(packets["dts"].max())
        # The index comes last; without one, FFmpeg knows only of the frames that it has read.
        cut |= missing * (stream.time_base or 0) > MISSING_END
    if cut or len(packets) == 0:
        raise Unusable("is truncated: it ends before its last frame.")
    return packets


def timestamps_give_order(
    container: InputContainer, stream: VideoStream, packets: NDArray[np.void]
) -> bool:
    """Whether sorting the packets by time is sure to equal a straight decode."""
    codec = stream.codec_context.codec
    pts = packets["pts"]
    stores_pts = container.format.name.startswith(("mov", "matroska"))
    if codec.canonical_name not in ONE_FRAME_A_PACKET and not codec.intra_only:
        return False
    if codec.name == "mpeg4" and packets["size"].min() < EMPTY_MPEG4_PACKET:
        return False
    if stream.codec_context.has_b_frames:
        # A writer that knows nothing of reordering numbers the packets as they come.
        ordered = stores_pts and bool((np.diff(pts) < 0).any())
    else:
        ordered = (stores_pts or container.format.name == "avi") and bool((np.diff(pts) > 0).all())
    starts_cleanly = packets["key"][0] and not ((pts < pts[0]) & (packets["discard"] == 0)).any()
    return bool(ordered and starts_cleanly and pts.min() > NO_TIME and is_distinct(pts))


def is_distinct(values: NDArray[np.int64]) -> bool:
    return bool(np.diff(np.sort(values)).all())


def decoded_order(path: Path) -> NDArray[np.int64]:
    """The packet of each frame, found by decoding them all."""
    container, stream = open_stream(path)
    # Only the order matters here, so the costliest steps of decoding are left out.
    stream.codec_context.options |= {"skip_loop_filter": "all", "skip_idct": "all"}
    with container:
        order = []
        sizes: set[tuple[int, ...]] = set()
        for number, packet in enumerate(chain(stored_packets(container, stream), [None])):
            if packet is not None:
                packet.pts = packet.dts = number
            for picture in stream.decode(packet):
                order.append(picture.pts)
                sizes.add((picture.width, picture.height))
            check_one_size(sizes)
    if None in order or not is_distinct(np.array(order)):
        raise Unusable("packs its frames in a way that cannot be indexed. Re-encode it.")
    return np.array(order, np.int64)


def cached_order(path: Path, packets: NDArray[np.void]) -> NDArray[np.int64]:
    key = hashlib.sha256(
        packets.tobytes() + f"{fingerprint_files([path])}{av.__version__}".encode()
    )
    return cached_index(key.hexdigest(), lambda: decoded_order(path))


def frame_times(packets: NDArray[np.void], tick: float, rate: float) -> NDArray[np.float64]:
    """Seconds since the first frame, rising strictly even where the file's times do not."""
    stamps = np.where(packets["pts"] == NO_TIME, packets["dts"], packets["pts"])
    frames = np.arange(len(stamps))
    known = frames[stamps != NO_TIME]
    ticks, first = np.unique(np.sort(without_restarts(stamps[known])), return_index=True)
    if len(ticks) < 2:
        return frames / rate
    known, seconds = known[first], (ticks - ticks[0]) * tick
    # Repeated and missing times are spread between their neighbours, and continued at the ends.
    step = seconds[-1] / (known[-1] - known[0])
    times = np.interp(frames, known, seconds) + step * (frames - frames.clip(known[0], known[-1]))
    return times - times[0]


def without_restarts(stamps: NDArray[np.int64]) -> NDArray[np.int64]:
    """Recordings that were joined end to end each begin their own clock. Make it run on."""
    steps = np.diff(stamps, prepend=stamps[:1])
    usual = int(np.median(steps[steps > 0])) if (steps > 0).any() else 0
    return stamps + np.cumsum(np.where(steps < -MOST_REORDERED * usual, usual - steps, 0))
