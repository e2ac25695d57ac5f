"""COCO and YouTube-VIS: JSON files of run-length codes."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, TypeGuard

from natsort import natsorted
from numpy.typing import NDArray

from napari_ltms.io.files import reading
from napari_ltms.io.limits import MAX_ID, Unusable, check_size
from napari_ltms.io.masks.model import Description, Masks, StoredMasks, check_id
from napari_ltms.io.masks.rle import Canvas, Region, encode_regions


def opening(masks: Masks, **sections: Any) -> str:
    """The file as far as its annotations, which are then written one at a time."""
    names, _ = masks.class_numbers()
    categories = [
        {"id": number, "name": name, "supercategory": ""} for number, name in enumerate(names, 1)
    ]
    head = {"info": {"description": masks.title}, "licenses": [], "categories": categories}
    return json.dumps(head | sections).removesuffix("}") + ', "annotations": ['


def write_coco(masks: Masks, path: Path) -> Iterator[None]:
    _, height, width = masks.labels.shape
    _, classes = masks.class_numbers()
    images = [
        {"id": frame + 1, "file_name": name + masks.image_suffix, "height": height, "width": width}
        | {"frame_id": frame}
        | ({} if masks.times is None else {"time": masks.times[frame]})
        for frame, name in enumerate(masks.frame_names)
    ]
    count = 0
    with path.open("w", encoding="ascii") as stream:
        stream.write(opening(masks, images=images))
        for frame in range(len(images)):
            for label, rle, area, box in encode_regions(masks.frame(frame)):
                count += 1
                annotation = {
                    **{"id": count, "image_id": frame + 1, "category_id": classes[label]},
                    **{"segmentation": rle, "area": area, "bbox": box, "iscrowd": 0},
                    # Tracking benchmarks look for the first of these, and CVAT for the second.
                    "track_id": label,
                    "attributes": {"track_id": label, "name": masks.objects[label].name},
                }
                stream.write("," * (count > 1) + "\n" + json.dumps(annotation))
            yield
        stream.write("\n]}\n")


def write_youtube_vis(masks: Masks, path: Path) -> Iterator[None]:
    length, height, width = masks.labels.shape
    _, classes = masks.class_numbers()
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
        stream.write(opening(masks, videos=[video]))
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
    """Whichever system's separators the name has."""
    return PureWindowsPath(file_name).stem


def is_id(track: Any) -> TypeGuard[float]:
    return isinstance(track, int | float) and 0 < track <= MAX_ID and track == int(track)


def assign_ids(tracks: Sequence[Hashable]) -> dict[Hashable, int]:
    """The file's own track ids if labels can hold them all; otherwise 1, 2, 3 and so on."""
    distinct = dict.fromkeys(tracks)
    usable = [track for track in distinct if is_id(track)]
    if len(usable) == len(distinct):
        return {track: int(track) for track in usable}
    return {track: check_id(label) for label, track in enumerate(distinct, 1)}


def read_json(path: Path) -> StoredMasks:
    with reading(path, "JSON"):
        document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or not isinstance(document.get("annotations"), list):
        raise Unusable("is neither COCO nor YouTube-VIS: it has no list of annotations.")
    try:
        frames, shapes = (coco_shapes if "images" in document else video_shapes)(document)
        classes = {one["id"]: str(one["name"]) for one in document.get("categories", ())}
        sizes = [(int(frame["height"]), int(frame["width"])) for frame in frames]
        names = [stem(frame["file_name"]) for frame in frames]
    except KeyError as missing:
        raise Unusable(f"is neither COCO nor YouTube-VIS: {missing} is missing.") from None
    for size in set(sizes):
        check_size(*size)
    ids = assign_ids([track for _, track, _, _ in shapes])
    objects = {}
    in_frame = defaultdict(list)
    for frame, track, segmentation, annotation in shapes:
        name = (annotation.get("attributes") or annotation).get("name") or ""
        objects[ids[track]] = Description(str(name), classes.get(annotation.get("category_id"), ""))
        in_frame[frame].append((segmentation, ids[track]))

    def decode(index: int) -> NDArray[Any]:
        canvas = Canvas(*sizes[index])
        for segmentation, label in in_frame[index]:
            canvas.paint(segmentation, label)
        return canvas.labels()

    return StoredMasks(path, names, decode, objects)


type Shapes = list[tuple[int, Hashable, Any, Any]]
"""For each: the place of its frame, its track, its segmentation and its annotation."""


def coco_shapes(document: Any) -> tuple[list[Any], Shapes]:
    images = natsorted(document["images"], key=lambda image: image["file_name"])
    if len({stem(image["file_name"]) for image in images}) < len(images):
        raise Unusable("holds images of several videos. Import one video's at a time.")
    places = {image["id"]: place for place, image in enumerate(images)}
    untracked: dict[Hashable, int] = defaultdict(int)
    shapes: Shapes = []
    for annotation in document["annotations"]:
        if not annotation.get("segmentation"):
            raise Unusable(f"annotation {annotation.get('id')} has a box but no mask.")
        place = places[annotation["image_id"]]
        fields = annotation | (annotation.get("attributes") or {})
        track = fields.get("track_id", fields.get("instance_id"))
        if track is None:
            # Without tracks, the nth object of a class is taken to be the same in every frame.
            category = annotation.get("category_id")
            untracked[place, category] += 1
            track = category, untracked[place, category]
        shapes.append((place, track, annotation["segmentation"], annotation))
    return images, shapes


def video_shapes(document: Any) -> tuple[list[Any], Shapes]:
    if len(document["videos"]) != 1:
        raise Unusable(f"holds {len(document['videos'])} videos. Import one video's at a time.")
    (video,) = document["videos"]
    frames = [video | {"file_name": name} for name in video["file_names"]]
    shapes: Shapes = []
    for annotation in document["annotations"]:
        if len(annotation["segmentations"]) != len(frames):
            raise Unusable(f"track {annotation['id']} does not have {len(frames)} frames.")
        found = enumerate(annotation["segmentations"])
        shapes += [(frame, annotation["id"], one, annotation) for frame, one in found if one]
    return frames, shapes
