"""Lab footage whose true masks are known: oval animals that wander over a floor."""

import cv2
import numpy as np

from tests.staging import texture

SIZE = (120, 160)


def wander(frames, seed, centre=(80, 60), reach=(60, 42), speed=0.07):
    """A smooth path (frames, 2) of (x, y) about `centre`."""
    random = np.random.default_rng(seed)
    angles = np.arange(frames)[:, None] * speed * random.uniform(0.7, 1.3, 2)
    return centre + np.multiply(reach, np.sin(angles + random.uniform(0, 7, 2)))


def pair(frames=60):
    """Two paths that never meet."""
    return [wander(frames, i, (80, 32 + 56 * i), (60, 14)) for i in range(2)]


def floor(size=SIZE, grey=165, contrast=14, seed=0):
    return texture(size, seed, (grey,) * 3, contrast)


def oval(size, centre, axes, angle):
    """The share of each pixel that it covers."""
    cover = np.zeros(size, np.uint8)
    centre, axes = (np.rint(np.multiply(one, 16)).astype(int).tolist() for one in (centre, axes))
    cv2.ellipse(cover, centre, axes, angle, 0, 360, 255, -1, cv2.LINE_AA, 4)
    return cover.astype(np.float32)[..., None] / 255


def arena(paths, ground=None, axes=(8, 4), grey=45, shadow=None, opacity=1.0):
    """Float frames and labels. `shadow` is the (x, y) from an animal to its shadow."""
    ground = floor() if ground is None else ground
    size = ground.shape[:2]
    video = np.repeat(ground[None], len(paths[0]), axis=0)
    labels = np.zeros(video.shape[:3], np.uint8)
    for t, image in enumerate(video):
        for path in paths if shadow else ():
            image *= 1 - 0.42 * cv2.blur(oval(size, path[t] + shadow, axes, 30), (3, 3))[..., None]
        for index, path in enumerate(paths):
            cover = oval(size, path[t], axes, 30 + 70 * index)
            image += opacity * cover * (np.float32(grey) - image)
            labels[t][cover[..., 0] > 0.5] = index + 1
    return video, labels


def filmed(video, noise=2.0, seed=0):
    """In 8 bits, with a sensor's noise."""
    grain = np.random.default_rng(seed).standard_normal((*video.shape[:3], 1), np.float32)
    return (video + noise * grain).clip(0, 255).round().astype(np.uint8)


def bumped(shift=(9, -6)):
    video, labels = arena(pair())
    for stack in (video, labels):
        stack[25:] = np.roll(stack[25:], shift[::-1], (1, 2))
    return video, labels


def shaking():
    video, labels = arena(pair(), floor(contrast=40))
    shifts = np.random.default_rng(0).normal(0, 0.6, (len(video), 2))
    for image, mask, shift in zip(video, labels, shifts, strict=True):
        move = np.c_[np.eye(2), shift]
        image[:] = cv2.warpAffine(image, move, SIZE[::-1], borderMode=cv2.BORDER_REFLECT)
        mask[:] = cv2.warpAffine(mask, move, SIZE[::-1], flags=cv2.INTER_NEAREST)
    return video, labels


def dimmed():
    video, labels = arena(pair())
    video[25:] *= np.linspace(0.25, 0.6, SIZE[1])[:, None]
    return video, labels


def half_dimmed():
    video, labels = arena(pair())
    video[35:, :, 95:] *= 0.5
    return video, labels


def dark_half():
    video, labels = arena(pair())
    video[:, :, 80:] *= 0.18
    return video, labels


def flashed():
    video, labels = arena(pair())
    video[20:22] *= 1.7
    video[40] *= 0.4
    return video, labels


def blacked_out():
    video, labels = arena(pair())
    video[30:44], labels[30:44] = 4, 0
    return video, labels


def refocused():
    video, labels = arena(pair(), floor(contrast=40))
    for t, sigma in enumerate((0.8, 1.5, 2, 2.5, 2.5, 2, 1.5, 0.8), 25):
        video[t] = cv2.GaussianBlur(video[t], (0, 0), sigma)
    return video, labels


def reached_into():
    video, labels = arena([wander(60, i, (45, 32 + 56 * i), (30, 14)) for i in range(2)])
    for t in range(25, 37):
        hand = oval(SIZE, (175, 60), (75 - abs(t - 31) * 6, 26), 0)
        video[t] += hand * (np.float32((215, 150, 120)) - video[t])
    return video, labels


def bedding():
    video, labels = arena(pair())
    for t, place in ((10, (30, 58)), (25, (80, 30)), (45, (120, 90))):
        patch = oval(SIZE, place, (6, 6), 0) * (labels[t:, ..., None] == 0)
        video[t:] += patch * (215 - video[t:])
    return video, labels


def resting():
    paths = pair(100)
    paths[0] = np.concatenate([[(30, 30)] * 80, np.linspace((30, 30), (90, 35), 20)])
    return arena(paths)


def resting_alone():
    path = np.concatenate([[(30, 30)] * 80, np.linspace((30, 30), (90, 35), 20)])
    return arena([path], floor(contrast=45), axes=(12, 7), grey=(200, 60, 50))


def wells():
    ground = floor(grey=70, contrast=5)
    centres = [(28 + 52 * column, 32 + 56 * row) for row in range(2) for column in range(3)]
    for centre in centres:
        ground += oval(SIZE, centre, (22, 22), 0) * 120
    paths = [wander(60, i, centre, (9, 9), 0.15) for i, centre in enumerate(centres)]
    return arena(paths, ground, axes=(6, 3))


def followed(contrast=14):
    """The view keeps between the animals, so the floor slides by."""
    size = (SIZE[0] + 200, SIZE[1] + 200)
    corners = wander(60, 5, (100, 100), (90, 90), 0.04).astype(int)
    paths = [corners + wander(60, i, (55 + 50 * i, 60), (4, 8)) for i in range(2)]
    ground = floor(size, 190, contrast)
    ground[::12] -= contrast
    ground[:, ::12] -= contrast
    return [
        np.stack(
            [
                one[y : y + SIZE[0], x : x + SIZE[1]]
                for one, (x, y) in zip(stack, corners, strict=True)
            ]
        )
        for stack in arena(paths, ground, axes=(14, 7), grey=30)
    ]


def mirrored():
    paths = [wander(60, i, (125, 32 + 56 * i), (8, 14)) for i in range(2)]
    ground = floor(contrast=4)
    video, labels = arena(paths, ground)
    video[:, :, 143:] += 0.35 * (video - ground)[:, :, 142:125:-1]
    return video, labels


def black_and_white():
    (dark, first), (pale, second) = (
        arena([path], grey=grey) for path, grey in zip(pair(30), (30, 210), strict=True)
    )
    return dark + pale - floor(), first + 2 * second


CASES = {
    "black and white": black_and_white,
    "bumped": bumped,
    "knocked": lambda: bumped((30, 4)),
    "shaking": shaking,
    "dimmed": dimmed,
    "half dimmed": half_dimmed,
    "dark half": dark_half,
    "flashed": flashed,
    "blacked out": blacked_out,
    "refocused": refocused,
    "reached into": reached_into,
    "bedding": bedding,
    "resting": resting,
    "resting alone": resting_alone,
    "wells": wells,
    "followed": followed,
    "mirrored": mirrored,
    "small on faint texture": lambda: arena(pair(30), floor(contrast=7), axes=(2.5, 1.5), grey=120),
    "shadows": lambda: arena(pair(30), shadow=(6, 6)),
    "detached shadows": lambda: arena(pair(30), shadow=(14, 12)),
    "translucent": lambda: arena(pair(30), grey=0, opacity=0.4),
    "each frame twice": lambda: [one.repeat(2, 0) for one in arena(pair(30))],
}
