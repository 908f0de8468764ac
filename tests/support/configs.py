"""Small model configs."""

YAML = """\
# a model
nc: 2
depth_multiple: 1
width_multiple: 1
anchors:  # in pixels
  - [10,13, 16,30, 33,23]  # fine
  # between
  - [ 30,61,  62,45,  59,119 ]
  - [116,90, 156,198,  # wraps
     373,326]

backbone:
  [[-1, 1, Conv, [8, 3, 4]], [-1, 1, Conv, [8, 3, 2]],
   [-1, 1, Conv, [8, 3, 2]], [-1, 1, Conv, [8, 3, 2]]]
head:
  [[[1, 2, 3], 1, Detect, [nc, anchors]]]
"""


def darknet(heads, anchors="10,13, 16,30, 33,23, 30,61, 62,45, 59,119, 116,90, 156,198, 373,326"):
    """`heads` has each [yolo] section's stride and mask, in the file's order."""
    text = "[net]\nwidth=416\nheight=416\nchannels=3\n\n[maxpool]\nsize=2\nstride=2\n"
    for stride, mask in heads:
        text += f"""
[route]
layers=0

[convolutional]
size=1
stride={stride // 2}
pad=1
filters={7 * len(mask.split(","))}
activation=linear

# a head
[yolo]
mask = {mask}
anchors = {anchors}
classes=2
num={anchors.count(",") // 2 + 1}
"""
    return text


COARSE_FIRST = [(32, "6,7,8"), (16, "3,4,5"), (8, "0,1,2")]
