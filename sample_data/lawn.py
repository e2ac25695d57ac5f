"""The bundled clip: three photographs blown across a lawn, under a drifting camera.

`python -m napari_ltms.sample_data.lawn` writes the video again.
"""

import av
import cv2
import numpy as np
from napari_ltms.sample_data import SAMPLE_VIDEO

from napari_ltms.models.scenes.pictures import photograph
from napari_ltms.models.scenes.render import (
    Layer,
    Picture,
    Rendering,
    centring,
    render,
    similarity,
)

SIZE = (360, 640)
FRAMES = 48
FRAME_RATE = 24
RIM = 4  # pixels of white around each photograph


def render_lawn() -> Rendering:
    t = np.linspace(0, 1, FRAMES)
    turn = 2 * np.pi * t
    camera = similarity(
        x=SIZE[1] / 2 + 30 - 60 * t,
        y=SIZE[0] / 2 + 8 * np.sin(turn),
        angle=0.05 * (t - 0.5),
        scale=0.97 + 0.06 * t,
    )
    cat = _cut_out(photograph("chelsea")[5:295, 95:385], (132, 132), corner=66)
    cup = _cut_out(photograph("coffee")[10:400, 85:475], (108, 108), corner=54)
    portrait = _cut_out(photograph("astronaut")[10:350, 85:365], (126, 104), corner=10)
    # The cat rolls with surges, the cup swings along an arc, and the portrait sways as it nears.
    roll = t + 0.07 * np.sin(2 * turn)
    poses = [
        (_lawn(), similarity()),
        (cat, similarity(-235 + 330 * roll, 88 - 10 * np.sin(turn), 1.2 * roll - 0.6)),
        (cup, similarity(150 - 350 * t, -105 + 22 * np.sin(1.5 * turn), -0.9 * t**2)),
        (
            portrait,
            similarity(
                235 + 28 * np.sin(turn), 100 - 195 * t, 0.22 * np.cos(1.5 * turn), 0.9 + 0.2 * t
            ),
        ),
    ]
    layers = [
        Layer(picture, camera @ pose @ centring(picture), label)
        for label, (picture, pose) in enumerate(poses)
    ]
    return render(layers, SIZE, np.random.default_rng(0))


def _lawn() -> Picture:
    """The grey photograph of grass, in greens, with a mower's stripes."""
    grass = cv2.resize(photograph("grass"), (800, 800), interpolation=cv2.INTER_CUBIC) / 255
    y, x = np.mgrid[:800, :800]
    stripes = 1 + 0.1 * np.tanh(4 * np.sin((x + 0.45 * y) / 38))
    shade, light = np.array([22, 62, 34]), np.array([138, 186, 92])
    return ((shade + grass * (light - shade)) * stripes[..., None]).astype(np.uint8)


def _cut_out(image: Picture, size: tuple[int, int], corner: int) -> Picture:
    """A photograph at `size` with rounded corners and a white rim, as RGBA."""
    colour = cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)
    y, x = (np.abs(np.arange(side) - (side - 1) / 2) - (side / 2 - corner) for side in size)
    inside = corner - 1.5 - np.hypot(y[:, None].clip(0), x.clip(0))
    rim = np.clip(RIM - inside, 0, 1)[..., None]
    return np.dstack([colour * (1 - rim) + 245 * rim, 255 * inside.clip(0, 1)]).astype(np.uint8)


def write_video() -> None:
    with av.open(SAMPLE_VIDEO, "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"crf": "23", "preset": "slow"})
        stream.codec_context.height, stream.codec_context.width = SIZE
        for frame in render_lawn().frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    write_video()
