"""Which packet of a video file holds which frame.

Packets are numbered in the order they are stored, and the number replaces the timestamp on the
way into the decoder. Each frame then says which packet it came from, however it was reached
and whatever the file's own timestamps are.
"""

import hashlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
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
from napari_ltms.io.movie_end import Cut, find_cut, reads_past_its_end, whole_frames

CONTAINERS = (
    "mov,matroska,avi,gif,mpegts,mpeg,asf,flv,ogg,mxf,nut,dv,ivf,h264,hevc,m4v,mpegvideo,"
    "yuv4mpegpipe,mjpeg,mpjpeg,jpeg_pipe,apng,webp_anim"
)
"""Playlists are left out: they would have FFmpeg open other files and addresses."""
ANIMATIONS = ("gif", "apng", "webp_anim")
"""Their frames are drawn over those before them, whatever their flags say."""
INDEXED = ("mov", "matroska", "avi")
"""Containers that list their frames, and say how long they are."""
JPEG_STREAMS = ("mjpeg", "mpjpeg", "jpeg_pipe")
BARE_STREAMS = ("h264", "hevc", "m4v", "mpegvideo", *JPEG_STREAMS)
"""With no container there are no timestamps, and FFmpeg makes some up at 25 frames/s."""
END_OF_JPEG = b"\xff\xd9"
ONE_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "mpeg4", "ffv1")
EMPTY_MPEG4_PACKET = 20
"""Bytes. A shorter packet may be a placeholder that decodes to nothing."""
MOST_REORDERED = 16
"""Frames. A clock that goes back further than any codec reorders has been restarted."""
FASTEST_RATE = 10_000
"""Frames/s. An encoder that knows no rate may state the ticks of its clock, such as 90,000."""
LONG = 1000
"""Packets. Decoding this many to index them takes long enough for the result to be kept."""
NO_TIME = np.iinfo(np.int64).min
ENDS_IN_PACKET = -1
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
    times: NDArray[np.float64] | None
    is_bare: bool
    length: int
    cut: Cut | None
    whole: int
    """How many of the frames come before the first that the cut spoilt."""


def open_stream(path: Path) -> tuple[InputContainer, VideoStream]:
    try:
        container = av.open(path, container_options={"format_whitelist": CONTAINERS})
    except av.InvalidDataError, av.EOFError, av.ArgumentError:
        raise Unusable(why_unreadable(path)) from None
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


def why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        is_mp4 = file.read(8).endswith(b"ftyp")
    if is_mp4:
        return (
            "is truncated or damaged: its index, which a recorder writes last, cannot be read. "
            "A repair tool such as untrunc can rebuild it from a whole video of the same camera."
        )
    return "is not a video, or is truncated or damaged."


def stored_packets(container: InputContainer, *streams: VideoStream) -> Iterator[Any]:
    """The packets up to the end of the file, or up to a part that is no packet."""
    with suppress(av.InvalidDataError, av.EOFError):
        yield from (packet for packet in container.demux(*streams) if packet.size)


def index_movie(path: Path) -> MovieIndex:
    container, stream = open_stream(path)
    with container:
        packets, in_packet = list_packets(container, stream)
        if timestamps_give_order(container, stream, packets):
            shown = np.flatnonzero(packets["discard"] == 0)
            order = shown[np.argsort(packets["pts"][shown])]
            entries = np.flatnonzero(packets["key"])
            entry_frames = np.searchsorted(packets["pts"][order], packets["pts"][entries])
        else:
            find_order = decoded_order if len(packets) < LONG else cached_order
            order = find_order(path, packets)
            if len(order) and order[-1] == ENDS_IN_PACKET:
                order, in_packet = order[:-1], True
            is_key = packets["key"][order] * (container.format.name not in ANIMATIONS)
            entry_frames = np.flatnonzero(is_key)
            entries = order[entry_frames]
        if len(order) == 0:
            raise Unusable("holds no frame that can be decoded.")
        times = stated_times(container, stream, packets[order])
        is_bare = container.format.name in BARE_STREAMS
        cut = find_cut(path, container, stream, in_packet)
    frame_of_packet = np.full(len(packets), -1)
    frame_of_packet[order] = np.arange(len(order))
    whole = len(order)
    if cut:
        pts = packets["pts"][order]
        in_order = pts.min() > NO_TIME and (np.diff(pts) > 0).all()
        shown_cut = replace(cut, in_packet=in_packet and frame_of_packet[-1] >= 0)
        whole = whole_frames(shown_cut, order, pts if in_order else None)
    starts = np.append(0, entries), np.append(0, entry_frames)
    return MovieIndex(packets, frame_of_packet, *starts, times, is_bare, len(order), cut, whole)


def list_packets(container: InputContainer, stream: VideoStream) -> tuple[NDArray[np.void], bool]:
    """The picture's packets, and whether the last is only a part of one."""
    rows = array("q")
    last = keyframe = None
    for last in stored_packets(container, stream):
        pts, dts = (NO_TIME if time is None else time for time in (last.pts, last.dts))
        rows.extend((pts, dts, last.pos or 0, last.size, last.is_keyframe, last.is_discard))
        keyframe = last if last.is_keyframe else keyframe
    if last is None:
        raise Unusable("is truncated: it ends before its first frame.")
    packets = np.frombuffer(rows, PACKET)
    check_size(1, 1, len(packets))
    name, codec = container.format.name, stream.codec_context.name
    if name in JPEG_STREAMS:
        return packets, END_OF_JPEG not in bytes(last)
    if name in (codec, "mpegts") and codec in ("h264", "hevc") and keyframe is not None:
        return packets, last.is_corrupt or reads_past_its_end(codec, bytes(keyframe), bytes(last))
    return packets, last.is_corrupt


def stated_times(
    container: InputContainer, stream: VideoStream, packets: NDArray[np.void]
) -> NDArray[np.float64] | None:
    """From the frames' timestamps, or else from the rate that the file states, if it does."""
    if container.format.name in BARE_STREAMS:
        rate = stream.codec_context.framerate
    elif (times := frame_times(packets, float(stream.time_base or 0))) is not None:
        return times
    else:
        rate = stream.average_rate or stream.codec_context.framerate
    return np.arange(len(packets)) / float(rate) if rate and rate <= FASTEST_RATE else None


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


def decoded_order(path: Path, packets: NDArray[np.void]) -> NDArray[np.int64]:
    """The packet of each frame, found by decoding them all.

    `ENDS_IN_PACKET` follows if the file states no length and its last picture is spoilt.
    """
    container, stream = open_stream(path)
    # Only the order matters here, so the costliest steps of decoding are left out.
    stream.codec_context.options |= {"skip_loop_filter": "all", "skip_idct": "all"}
    with container:
        order = []
        damaged = False
        sound = set()
        is_indexed = container.format.name.startswith(INDEXED)
        if not is_indexed:
            # With more threads, a picture can come out before it is marked as corrupt.
            stream.codec_context.thread_count = 1
        sizes: set[tuple[int, ...]] = set()
        for number, packet in enumerate(chain(stored_packets(container, stream), [None])):
            if packet is not None:
                packet.pts = packet.dts = number
            pictures, failed = decode(stream, packet)
            damaged |= failed
            for picture in pictures:
                order.append(picture.pts)
                if not picture.is_corrupt:
                    sound.add(picture.pts)
                sizes.add((picture.width, picture.height))
            check_one_size(sizes)
    if None in order or not is_distinct(np.array(order)):
        raise Unusable("packs its frames in a way that cannot be indexed. Re-encode it.")
    found = np.array(order, np.int64)
    if damaged and order:
        found = with_lost_frames(found, packets, is_indexed or packets["key"][0])
    is_cut = not is_indexed and len(packets) - 1 in found and len(packets) - 1 not in sound
    return np.append(found, ENDS_IN_PACKET) if is_cut else found


def decode(stream: VideoStream, packet: Any) -> tuple[list[av.VideoFrame], bool]:
    """The pictures that a packet releases, and whether the decoder met damage."""
    try:
        return stream.codec_context.decode(packet), False
    except MemoryError:
        raise
    except av.FFmpegError:
        return [], True


def with_lost_frames(
    order: NDArray[np.int64], packets: NDArray[np.void], from_start: bool
) -> NDArray[np.int64]:
    """A packet that cannot be decoded keeps its place, so that no later frame is shifted."""
    first = 0 if from_start else order.min()
    lost = np.setdiff1d(np.arange(first, len(packets)), order)
    lost = lost[packets["discard"][lost] == 0]
    pts = packets["pts"]
    if pts.min() > NO_TIME and (np.diff(pts[order]) > 0).all():
        places = np.searchsorted(pts[order], pts[lost])
        lost, places = lost[by_time := np.argsort(pts[lost])], places[by_time]
    else:
        places = np.searchsorted(np.sort(order), lost)
    return np.insert(order, places, lost)


def cached_order(path: Path, packets: NDArray[np.void]) -> NDArray[np.int64]:
    key = hashlib.sha256(
        packets.tobytes() + f"{fingerprint_files([path])}{av.__version__} ends".encode()
    )
    return cached_index(key.hexdigest(), lambda: decoded_order(path, packets))


def frame_times(packets: NDArray[np.void], tick: float) -> NDArray[np.float64] | None:
    """Seconds since the first frame, rising strictly even where the file's times do not."""
    stamps = np.where(packets["pts"] == NO_TIME, packets["dts"], packets["pts"])
    frames = np.arange(len(stamps))
    known = frames[stamps != NO_TIME]
    ticks, first = np.unique(np.sort(without_restarts(stamps[known])), return_index=True)
    if len(ticks) < 2:
        return None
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
