"""Video files, through PyAV: frame n is the nth frame of a straight decode."""

import struct
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from napari_ltms.io.files import fingerprint_files, reading
from napari_ltms.io.limits import Unusable, check_one_size
from napari_ltms.io.movie_index import (
    NO_TIME,
    MovieIndex,
    decode,
    index_movie,
    open_stream,
    stored_packets,
)
from napari_ltms.io.video import Video, unfinished_note

type Frames = Iterator[tuple[int, av.VideoFrame]]

REWIND_BYTES = 400 * 2**20
"""Decoded frames kept while stepping backward: half of a usual 1080p keyframe interval."""
REWIND_STEP = 10
"""Frames. A jump back of at most this is taken as stepping, which will go on."""
RECENT_FRAMES = 4
"""Kept otherwise, for readers whose ranges overlap a little."""
SEEK_COST = 8
"""Frames that could be decoded in the time of a seek."""
IDLE_CURSORS = 4
"""Decoders kept between analysis reads, so that interleaved passes need no seeks."""
KEYFRAMES_TRIED = 32
"""To learn the size of a video whose start is damaged."""
YCGCO = 8
"""The number of a colour matrix (ITU-T H.273) that FFmpeg does not convert."""
FULL_RANGE = 2


def from_whole_picture(frames: Frames, first: int) -> Frames:
    """Nothing, if the keyframe only begins a gradual refresh: what follows would be inexact."""
    for frame, picture in islice(frames, 1):
        if frame == first and picture.pict_type not in (PictureType.P, PictureType.B):
            yield frame, picture
            yield from frames


class Decoder:
    """Numbers the frames of packets. Apart from its cursor, so that no cycle keeps their memory."""

    def __init__(self, index: MovieIndex) -> None:
        self._frame_of_packet = index.frame_of_packet
        self.first_wanted = 0
        self.damaged_packet: int | None = None

    def frames(self, stream: av.VideoStream, first: int, packets: Iterator[Any]) -> Frames:
        """`first` is the number of the first packet. Damage ends the frames."""
        self.damaged_packet = None
        frame_of_packet, codec = self._frame_of_packet, stream.codec_context
        can_skip = codec.name == "h264"
        for number, packet in enumerate(chain(packets, [None]), first):
            if packet is not None:
                packet.pts = packet.dts = number
                if can_skip:
                    # A frame that is not wanted and that no other refers to needs no decoding.
                    unwanted = frame_of_packet[number] < self.first_wanted
                    codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
            pictures, failed = decode(stream, packet)
            if failed:
                self.damaged_packet = number
                # Threads report damage late, so only without them are the waiting frames sound.
                pictures = decode(stream, None)[0] if codec.thread_count == 1 else []
            for picture in pictures:
                if picture.pts is None or (failed and picture.pts >= number):
                    continue
                if (frame := int(frame_of_packet[picture.pts])) >= 0:
                    yield frame, picture
            if failed:
                return


class Cursor:
    """A decoder, and the frames it gave last. For one thread at a time."""

    def __init__(self, path: Path, index: MovieIndex, threads: bool = True) -> None:
        self._path, self._index, self._threads = path, index, threads
        self._decoder = Decoder(index)
        packets = self._open()
        self._frames = self._decoder.frames(self._stream, 0, packets)
        self._position = -1
        self._recent: dict[int, av.VideoFrame] = {}
        self.reformatter = VideoReformatter()

    def _open(self) -> Iterator[Any]:
        self._container, self._stream = open_stream(self._path)
        if not self._threads:
            self._stream.codec_context.thread_count = 1
        # PyAV's objects refer to one another, so only closing frees their buffers at once.
        self._close = weakref.finalize(self, self._container.close)
        self._close.atexit = False
        return stored_packets(self._container, self._stream)

    def _entry(self, frame: int) -> int:
        return int(np.searchsorted(self._index.entry_frames, frame, side="right")) - 1

    def reaches(self, frame: int) -> bool:
        """Whether `frame` is had sooner by going on than by seeking."""
        entry_frame = self._index.entry_frames[self._entry(frame)]
        ahead = max(entry_frame - SEEK_COST, 0) - 1 <= self._position < frame
        return frame in self._recent or bool(ahead)

    def read(self, frame: int, keep: int = 1) -> av.VideoFrame:
        """Decode `frame`. On the way there, keep up to `keep` frames that end with it."""
        if frame in self._recent:
            return self._recent[frame]
        first = frame - keep + 1
        entry = self._entry(frame)
        was_skipped = frame < self._decoder.first_wanted
        found = self.reaches(frame) and not was_skipped and self._advance(first, frame)
        back = 1
        while not found:
            self._seek(max(entry, 0))
            found = self._advance(first, frame)
            # After a sound keyframe, starting earlier would meet the same damage.
            if not found and (entry <= 0 or self._position >= 0):
                return self._read_near_damage(frame)
            # Some keyframes do not stand alone.
            entry, back = entry - back, back * 2
        return self._recent[frame]

    def _read_near_damage(self, frame: int) -> av.VideoFrame:
        if self._threads:
            return Cursor(self._path, self._index, threads=False).read(frame)
        cause = f"is damaged: frame {frame} cannot be decoded."
        packet, frames = self._decoder.damaged_packet, self._index.frame_of_packet
        if packet is not None and packet < len(frames) and 0 <= frames[packet] != frame:
            cause += f" It depends on frame {frames[packet]}, where the damage is."
        if len(later := self._index.entry_frames[self._entry(frame) + 1 :]):
            cause += f" The next keyframe is frame {later[0]}."
        raise Unusable(cause)

    def _advance(self, first: int, frame: int) -> bool:
        self._decoder.first_wanted = first
        room = max(frame + 1 - first, RECENT_FRAMES)
        for self._position, picture in self._frames:  # noqa: B020
            self._recent[self._position] = picture
            while len(self._recent) > room:
                del self._recent[next(iter(self._recent))]
            if self._position >= frame:
                break
        return frame in self._recent

    def _seek(self, entry: int) -> None:
        self._recent.clear()
        self._position = -1
        target = int(self._index.entry_packets[entry])
        landed = self._land_before(target) if target else None
        if landed is None:
            self._close()
            landed = 0, self._open()
        number, packets = landed
        for _ in range(target - number):
            next(packets)
        first = int(self._index.entry_frames[entry])
        decoded = self._decoder.frames(self._stream, target, packets)
        frames = (item for item in decoded if item[0] >= first)
        self._frames = from_whole_picture(frames, first) if target else frames

    def _land_before(self, target: int) -> tuple[int, Iterator[Any]] | None:
        """Seek to packet `target` or an earlier one, and find out which it is."""
        listed = self._index.packets
        entries = self._index.entry_packets
        earlier = entries[max(int(np.searchsorted(entries, target)) - 2, 0)]
        for stamp in (listed["pts"][target], listed["dts"][target], listed["dts"][earlier]):
            if stamp == NO_TIME:
                continue
            try:
                self._container.seek(int(stamp), stream=self._stream)
            except av.FFmpegError:
                return None
            packets = stored_packets(self._container, self._stream)
            if (packet := next(packets, None)) is not None and packet.pos:
                same = np.flatnonzero(listed["pos"] == packet.pos)
                if len(same) == 1 and same[0] <= target and listed["size"][same[0]] == packet.size:
                    return int(same[0]), chain([packet], packets)
        return None


def rgb_from_ycgco(planes: NDArray[Any], full_range: bool) -> NDArray[np.uint8]:
    luma, green, orange = planes - np.array([0, 128, 128], np.float32)[:, None, None]
    rgb = np.dstack([luma - green + orange, luma + green, luma - green - orange])
    return (rgb if full_range else (rgb - 16) * (255 / 219)).round().clip(0, 255).astype(np.uint8)


class Movie(Video):
    def __init__(self, path: Path, length: int | None = None) -> None:
        """A `length` that the file can give is kept to, even if its last frames are spoilt."""
        self._file = path
        self._index = index_movie(path)
        self._viewer = Cursor(path, self._index)
        self._viewer_lock = threading.Lock()
        self._shown = 0
        self._idle: deque[Cursor] = deque(maxlen=IDLE_CURSORS)
        self._idle_lock = threading.Lock()
        first = self._first_sound_picture()
        self._stored_size = first.width, first.height
        self._rewind = max(REWIND_BYTES // sum(plane.buffer_size for plane in first.planes), 1)
        matrix = first.side_data.get("DISPLAYMATRIX")
        self._matrix = struct.unpack_from("2i4x2i", bytes(matrix)) if matrix else (1, 0, 0, 1)
        self._transposed = abs(self._matrix[1]) > abs(self._matrix[0])
        self._format = "rgb24"
        if first.format.name.startswith(("gray", "ya", "mono")):
            self._format = "gray16le" if first.format.components[0].bits > 8 else "gray"
        image = self._convert(self._viewer, first, self._format)
        whole, cut, times = self._index.whole, self._index.cut, self._index.times
        length = length if length and whole < length <= self._index.length else whole
        super().__init__((length, *image.shape), image.dtype)
        self.times = None if times is None else times[:length]
        self.is_bare_stream = self._index.is_bare
        if cut and (cut.in_packet or whole != cut.stated_frames):
            self.notes = (unfinished_note(whole, cut.stated_frames, cut.stated_seconds),)

    def _first_sound_picture(self) -> av.VideoFrame:
        for frame in np.unique(self._index.entry_frames)[:KEYFRAMES_TRIED].tolist():
            with suppress(Unusable):
                return self._viewer.read(frame)
        return self._viewer.read(0)

    def _convert(
        self,
        cursor: Cursor,
        picture: av.VideoFrame,
        pixel_format: str,
        size: tuple[int, int] | None = None,
    ) -> NDArray[Any]:
        """The picture as an array, turned as its display matrix asks."""
        check_one_size({self._stored_size, (picture.width, picture.height)})
        width, height = self._stored_size
        if size is not None:
            width, height = size if self._transposed else size[::-1]
        # More threads would only compete with the decoder's, which are at work on the next frames.
        options: Any = {"interpolation": "AREA" if size else None, "threads": 1}
        if is_ycgco := picture.colorspace == YCGCO and not picture.format.is_rgb:
            # Between two equal matrices, the samples are passed on as they are.
            options |= {"src_colorspace": "ITU601", "dst_colorspace": "ITU601"}
            pixel_format = "yuv444p" if pixel_format == "rgb24" else pixel_format
        converted = cursor.reformatter.reformat(picture, width, height, pixel_format, **options)
        image = converted.to_ndarray()
        if is_ycgco and image.ndim == 3:
            image = rgb_from_ycgco(image, converted.color_range == FULL_RANGE)
        x_from_x, y_from_x, x_from_y, y_from_y = self._matrix
        if self._transposed:
            image = image.swapaxes(0, 1)[:: -1 if y_from_x < 0 else 1, :: -1 if x_from_y < 0 else 1]
        else:
            image = image[:: -1 if y_from_y < 0 else 1, :: -1 if x_from_x < 0 else 1]
        # An unconverted picture is the decoder's own memory.
        return np.array(image, order="C", copy=True if converted is picture else None)

    def read_frame(self, index: int) -> NDArray[Any]:
        with self._viewer_lock, reading(self._file, f"far as frame {index}"):
            stepping_back = 0 < self._shown - index <= REWIND_STEP
            self._shown = index
            picture = self._viewer.read(index, self._rewind if stepping_back else 1)
            return self._convert(self._viewer, picture, self._format)

    def frames_8bit(
        self, start: int, stop: int, size: tuple[int, int] | None = None
    ) -> Iterator[NDArray[np.uint8]]:
        if self.dtype != np.uint8:
            yield from super().frames_8bit(start, stop, size)
            return
        for index in range(len(self))[start:stop]:
            with reading(self._file, f"far as frame {index}"):
                cursor = self._borrow(index)
                image = self._convert(cursor, cursor.read(index), "rgb24", size)
            with self._idle_lock:
                self._idle.append(cursor)
            yield image

    def _borrow(self, frame: int) -> Cursor:
        with self._idle_lock:
            near = [cursor for cursor in self._idle if cursor.reaches(frame)]
            if near:
                self._idle.remove(near[-1])
                return near[-1]
            if len(self._idle) == IDLE_CURSORS:
                return self._idle.popleft()
        return Cursor(self._file, self._index)

    def fingerprint(self) -> str:
        return fingerprint_files([self._file])
