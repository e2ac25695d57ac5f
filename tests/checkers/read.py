"""Print, as JSON, what another project's reader finds in files of ours.

Runs in the environment of readers.txt, which does not hold this package.

python read.py FORMAT PATH [PATH ...]
"""

import contextlib
import json
import sys
from importlib import import_module
from pathlib import Path


def mots(path):
    dataset = import_module("datumaro.plugins.data_formats.mots").MotsPngExtractor(path)
    (classes,) = dataset.categories().values()
    return [
        {
            "frame": int(item.id),
            "track": int(mask.attributes["track_id"]),
            "class": classes[int(mask.label)].name,
            "mask": mask.image.tolist(),
        }
        for item in dataset
        for mask in item.annotations
    ]


def yolo(path):
    """Supervision's reading: datumaro takes only YOLO's boxes."""
    read, root = import_module("supervision").DetectionDataset.from_yolo, Path(path)
    return [
        {"image": Path(file).stem, "subset": subset, "class": dataset.classes[number]}
        | {"mask": mask.tolist()}
        for subset in ("train", "val")
        for places in [(f"images/{subset}", f"labels/{subset}", "data.yaml")]
        for dataset in [read(*(str(root / place) for place in places), force_masks=True)]
        for file, _, found in dataset
        if len(found)
        for mask, number in zip(found.mask, found.class_id, strict=True)
    ]


def coco(path):
    dataset = import_module("datumaro").Dataset.import_from(path, "coco_instances")
    (classes,) = dataset.categories().values()
    return [
        {"image": item.id, "subset": item.subset, "class": classes[int(shape.label)].name}
        | {"mask": shape.image.tolist() if hasattr(shape, "image") else None}
        | {"size": item.media.data.shape[:2]}
        for item in dataset
        for shape in item.annotations
        if shape.type.name != "bbox"
    ]


def ctc(path):
    return bool(import_module("ctc_metrics").validate_sequence(path, threads=1)["Valid"])


def ome_zarr(path):
    reader = import_module("ome_zarr.reader").Reader(import_module("ome_zarr.io").parse_url(path))
    node = next(node for node in reader() if node.data)
    return {
        "labels": node.data[0].compute().tolist(),
        "scale": node.metadata["coordinateTransformations"][0][0]["scale"],
    }


if __name__ == "__main__":
    read = {"mots": mots, "yolo": yolo, "coco": coco, "ctc": ctc, "ome-zarr": ome_zarr}[sys.argv[1]]
    with contextlib.redirect_stdout(sys.stderr):
        found = [read(path) for path in sys.argv[2:]]
    print(json.dumps(found))
