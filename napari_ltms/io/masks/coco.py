"""COCO and YouTube-VIS: JSON files of run-length codes or polygons."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, TextIO
from urllib.parse import unquote

from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.identities import as_track
from napari_ltms.io.masks.model import Description, Labels, Masks, as_text
from napari_ltms.io.masks.outlines import piece_outlines
from napari_ltms.io.masks.rle import Region, encode_regions
from napari_ltms.io.masks.shapes import Drawing, Shape

TRACK_KEYS = ("track_id", "instance_id", "tracker_id", "object_id")


def opening(classes: Sequence[str], title: str, **sections: Any) -> str:
    """The file as far as its annotations, which are then written one at a time."""
    categories = [
        {"id": number, "name": name, "supercategory": ""} for number, name in enumerate(classes, 1)
    ]
    head = {"info": {"description": title}, "licenses": [], "categories": categories}
    return json.dumps(head | sections).removesuffix("}") + ', "annotations": ['


class CocoWriter:
    """Takes frames of one video or of several."""

    def __init__(self, stream: TextIO, classes: Sequence[str], polygons: bool) -> None:
        self._stream, self._polygons, self._count = stream, polygons, 0
        self._classes = {name: number for number, name in enumerate(classes, 1)}
        self.images: list[dict[str, Any]] = []
        self.videos: dict[str, int] = {}

    def add(self, masks: Masks, frame: int, file_name: str) -> None:
        labels, image = masks.frame(frame), len(self.images) + 1
        video = self.videos.setdefault(masks.title, len(self.videos) + 1)
        height, width = labels.shape
        self.images.append(
            {"id": image, "file_name": file_name, "height": height, "width": width}
            | {"video_id": video, "frame_id": frame}
            | ({} if masks.times is None else {"time": masks.times[frame]})
        )
        for region in encode_regions(labels):
            self._count += 1
            label, shape = region.label, self._segmentation(labels, region)
            annotation = {
                **{"id": self._count, "image_id": image},
                "category_id": self._classes[masks.class_of(label)],
                **{"segmentation": shape, "area": region.area, "bbox": region.box, "iscrowd": 0},
                # Tracking benchmarks look for the first of these, and CVAT for the second.
                "track_id": label,
                "attributes": {
                    "track_id": label,
                    # Without it CVAT makes a loose shape, and no track.
                    "keyframe": True,
                    "name": masks.objects[label].name,
                },
            }
            self._stream.write("," * (self._count > 1) + "\n" + json.dumps(annotation))

    def _segmentation(self, labels: Labels, region: Region) -> Any:
        if not self._polygons:
            return region.rle
        return [piece.round(2).ravel().tolist() for piece in piece_outlines(labels, region)]


@contextmanager
def coco_writer(
    path: Path, classes: Sequence[str], polygons: bool, title: str = "training set"
) -> Iterator[CocoWriter]:
    with path.open("w", encoding="ascii") as stream:
        stream.write(opening(classes, title))
        yield (writer := CocoWriter(stream, classes, polygons))
        videos = [{"id": number, "name": name} for name, number in writer.videos.items()]
        ending = json.dumps({"images": writer.images, "videos": videos})
        stream.write(f"\n], {ending.removeprefix('{')}\n")


def write_coco(
    masks: Masks, path: Path, polygons: bool = False, frames: Sequence[int] | None = None
) -> Iterator[None]:
    with coco_writer(path, masks.class_numbers()[0], polygons, masks.title) as writer:
        for frame in range(len(masks.frame_names)) if frames is None else frames:
            writer.add(masks, frame, masks.frame_names[frame] + masks.image_suffix)
            yield


def write_youtube_vis(masks: Masks, path: Path) -> Iterator[None]:
    length, height, width = masks.labels.shape
    names, classes = masks.class_numbers()
    tracks: dict[int, dict[int, Region]] = defaultdict(dict)
    for frame in range(length):
        for region in encode_regions(masks.frame(frame)):
            tracks[region.label][frame] = region
        yield
    size = {"height": height, "width": width}
    files = [f"{masks.title}/{name}{masks.image_suffix}" for name in masks.frame_names]
    video = {"id": 1, "length": length, **size, "file_names": files}
    video |= {} if masks.times is None else {"times": masks.times.tolist()}
    with path.open("w", encoding="ascii") as stream:
        stream.write(opening(names, masks.title, videos=[video]))
        for count, label in enumerate(sorted(tracks)):
            regions = [tracks[label].get(frame) for frame in range(length)]
            annotation = {
                **{"id": label, "video_id": 1, "category_id": classes[label], "iscrowd": 0},
                **{"name": masks.objects[label].name, "length": length, **size},
                "segmentations": [region and region.rle for region in regions],
                "bboxes": [region and region.box for region in regions],
                "areas": [region and region.area for region in regions],
            }
            stream.write("," * (count > 0) + "\n" + json.dumps(annotation))
        stream.write("\n]}\n")


def stem(file_name: str) -> str:
    """Whichever system's separators the name has. It may be a web address, or lack an extension."""
    path = PureWindowsPath(unquote(file_name))
    return path.stem if path.suffix[1:2].isalpha() else path.name


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("annotations"), list)


def is_complete(document: Any) -> bool:
    """Annotation tools list every image, drawn on or not. Files of tracks number their frames."""
    return all("frame_id" in image for image in document.get("images", ()))


def drawings_in(document: Any, size: tuple[int, int] | None) -> list[Drawing]:
    try:
        classes = {one["id"]: as_text(one.get("name")) for one in document.get("categories", ())}
        if "images" in document:
            return image_drawings(document, classes, size)
        return video_drawings(document, classes, size)
    except KeyError as missing:
        raise Unusable(f"is neither COCO nor YouTube-VIS: {missing} is missing.") from None


def blank(name: str, entry: Any, size: tuple[int, int] | None) -> Drawing:
    if entry.get("height") or size is None:
        size = int(entry["height"]), int(entry["width"])
    return Drawing(stem(name), size)


def describe(fields: Any, classes: Mapping[Any, str]) -> Description:
    return Description(as_text(fields.get("name")), classes.get(fields.get("category_id"), ""))


def image_drawings(
    document: Any, classes: Mapping[Any, str], size: tuple[int, int] | None
) -> list[Drawing]:
    drawings = {image["id"]: blank(image["file_name"], image, size) for image in document["images"]}
    if len(drawings) < len(document["images"]):
        raise Unusable("gives one id to several images.")
    for annotation in document["annotations"]:
        attributes = annotation.get("attributes")
        fields = annotation | (attributes if isinstance(attributes, dict) else {})
        # CVAT's mark for the frame on which a track has ended.
        if fields.get("outside") in (True, "true"):
            continue
        if not annotation.get("segmentation"):
            raise Unusable(f"annotation {annotation.get('id')} has a box but no mask.")
        if annotation["image_id"] not in drawings:
            raise Unusable(f"annotation {annotation.get('id')} is for an image that is not listed.")
        track = next((fields[key] for key in TRACK_KEYS if fields.get(key) is not None), None)
        shape = Shape(annotation["segmentation"], as_track(track), describe(fields, classes))
        drawings[annotation["image_id"]].shapes.append(shape)
    return list(drawings.values())


def video_drawings(
    document: Any, classes: Mapping[Any, str], size: tuple[int, int] | None
) -> list[Drawing]:
    if len(document["videos"]) != 1:
        raise Unusable(f"holds {len(document['videos'])} videos. Import one video's at a time.")
    (video,) = document["videos"]
    drawings = [blank(name, video, size) for name in video["file_names"]]
    for annotation in document["annotations"]:
        if len(annotation["segmentations"]) != len(drawings):
            raise Unusable(f"track {annotation['id']} does not have {len(drawings)} frames.")
        track, about = as_track(annotation["id"]), describe(annotation, classes)
        for drawing, segmentation in zip(drawings, annotation["segmentations"], strict=True):
            if segmentation:
                drawing.shapes.append(Shape(segmentation, track, about))
    return drawings
