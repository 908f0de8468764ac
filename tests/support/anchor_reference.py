"""The anchor ops in plain float64 NumPy, and the paper's Algorithm 1 line by line."""

import numpy as np


def wh_iou(boxes, anchors):
    boxes, anchors = np.asarray(boxes, float)[:, None], np.asarray(anchors, float)
    shared = np.minimum(boxes, anchors).prod(2)
    return shared / (boxes.prod(2) + anchors.prod(1) - shared)


def ratio_match(boxes, anchors):
    boxes, anchors = np.asarray(boxes, float)[:, None], np.asarray(anchors, float)
    return np.minimum(boxes / anchors, anchors / boxes).min(2)


MATCH = {"iou": wh_iou, "ratio": ratio_match}


def fitness(boxes, anchors, metric="iou", threshold=0.25):
    best = MATCH[metric](boxes, anchors).max(1)
    return np.where(best > threshold, best, 0).mean()


def rotate(ratio):
    return (ratio - 1 / ratio) / np.sqrt(2)


def unrotate(x):
    return ((np.abs(x) + np.sqrt(x * x + 2)) / np.sqrt(2)) ** np.sign(x)


def kmeans_error(x, centres):
    return ((x[:, None] - centres) ** 2).min(1).sum()


def optimal_kmeans(x, k):
    """Tries every cut of the sorted values."""
    x = np.sort(x)
    best = {0: (0.0, [])}
    for _ in range(k):
        best = {
            end: min(
                (error + x[begin:end].var() * (end - begin), [*centres, x[begin:end].mean()])
                for begin, (error, centres) in best.items()
                if begin < end
            )
            for end in range(min(best) + 1, len(x) + 1)
        }
    return np.array(best[len(x)][1])


def lloyd(x, k):
    centres = np.quantile(x, (np.arange(k) + 0.5) / k)
    for _ in range(50):
        nearest = np.abs(x[:, None] - centres).argmin(1)
        centres = np.array([x[nearest == j].mean() for j in range(k)])
    return centres


def default_diagonals(I, b, strides):
    return b * np.hypot(*np.broadcast_to(I, 2)) * np.sort(strides) / 8


def split_into_layers(boxes, diagonals):
    diagonal = np.hypot(*np.asarray(boxes, float).T)
    borders = [0, *diagonals, np.inf]
    return [
        boxes[(borders[j] < diagonal) & (diagonal < borders[j + 2])] for j in range(len(diagonals))
    ]


def to_sizes(x, diagonal):
    ratio = unrotate(x)
    height = diagonal / np.sqrt(1 + ratio * ratio)
    return np.stack([ratio * height, height], axis=1)


def algorithm_1(boxes, I, b, counts, iterations=1000, seed=0):
    """Returns each layer's boxes and anchors."""
    rng = np.random.default_rng(seed)
    diagonals = [2 ** (j - 0.5) * I * b for j in range(1, len(counts) + 1)]
    result = []
    for own, n, start in zip(split_into_layers(boxes, diagonals), counts, diagonals, strict=True):
        many = len(own) > 10 * n
        x = lloyd(rotate(own[:, 0] / own[:, 1]), n) if many else np.linspace(-1, 1, n)
        diagonal = np.full(n, start)
        best = fitness(own, to_sizes(x, diagonal))
        for _ in range(iterations):
            spread = 0.2 * rng.random()
            new_x = x + rng.normal(0, spread, n)
            new_diagonal = diagonal * rng.lognormal(0, spread, n)
            score = fitness(own, to_sizes(new_x, new_diagonal))
            if score > best:
                best, x, diagonal = score, new_x, new_diagonal
        result.append((own, to_sizes(x, diagonal)))
    return result
