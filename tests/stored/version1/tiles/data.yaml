path: /datasets/tiles
train: images/train
val: images/train
names:
  0: car
  1: hall
