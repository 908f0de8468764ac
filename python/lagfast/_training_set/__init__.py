"""From labels to a training set: which input to train at, and the tiles for it."""
