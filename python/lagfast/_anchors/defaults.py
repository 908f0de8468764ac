"""What the API and the command assume when they are not told."""

INPUT_SIZE = 416
B = 0.05
"""The paper's, which the searches keep."""
COMMAND_B = "auto"
"""For the command and `check_anchors`."""
PER_LAYER = 3
METRIC = "iou"
THRESHOLD = 0.25
GENERATIONS = 100
SEED = 0

# What YOLOv5's autoanchor assumes.
TRAINER_INPUT_SIZE = 640
TRAINER_MATCH_FACTOR = 1 / THRESHOLD


def strides(levels: int) -> tuple[int, ...]:
    return tuple(8 << level for level in range(levels))


STRIDES = strides(3)
