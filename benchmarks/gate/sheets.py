"""Contact sheets: a row of frames for each video, with the masks and their ids drawn on."""

import cv2
import numpy as np
from scipy import ndimage

TILE = (320, 200)
COLUMNS = 6


def drawn(image, labels, truth=None, size=TILE):
    """A frame with its masks in colour and the true outlines in white."""
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    hues = np.dstack([labels * 67 % 180, np.full((*labels.shape, 2), 255)]).astype(np.uint8)
    tinted = cv2.addWeighted(image, 0.45, cv2.cvtColor(hues, cv2.COLOR_HSV2RGB), 0.55, 0)
    image[labels > 0] = tinted[labels > 0]
    if truth is not None:
        truth = cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        image[truth != cv2.erode(truth, np.ones((2, 2), np.uint8))] = 255
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            _write(image, str(label), (box[1].start, max(box[0].start, 10)))
    return image


def row(title, video, labels, truth=None):
    """`truth` gives the true labels by frame, if there are any."""
    tiles = []
    for frame in np.linspace(1, len(labels) - 2, COLUMNS, dtype=int).tolist():
        (image,) = video.frames_8bit(frame, frame + 1, size=TILE[::-1])
        tiles.append(drawn(image, labels[frame], None if truth is None else truth[frame]))
        _write(tiles[-1], f"frame {frame}" if tiles[1:] else title, (3, TILE[1] - 5))
    return np.hstack(tiles)


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.vstack(rows)[..., ::-1])


def _write(image, text, place):
    for colour, thickness in ((0, 3), (255, 1)):
        cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (colour,) * 3, thickness)
