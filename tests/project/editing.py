import numpy as np

SHAPE = (4, 24, 32)


def write(project, labels, role="guess"):
    with project.draft("Segment", role=role) as draft:
        for frame, image in enumerate(labels):
            draft.write(frame, image)
        draft.commit()


def dab(project, frame, label, origin=(0, 0), **options):
    project.paint(frame, np.ones((3, 3), bool), label, origin, **options)


def blocks(*columns):
    """A volume with a block for each (label, left, right)."""
    labels = np.zeros(SHAPE, np.uint16)
    for label, left, right in columns:
        labels[:, 6:18, left:right] = label
    return labels
