"""The compiled engine. Only its decoder checks arguments: call the rest through their wrappers.

`lagfast._cuda` has the same ops, on GPU arrays.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

_Array: TypeAlias = Any
_Layers: TypeAlias = Sequence[Sequence[Sequence[float]]]

MAX_LAYERS: int
MAX_PER_LAYER: int
MIN_SIDE: float
MAX_SIDE: float
NORMALISED_SIDE: float

class Description:
    """A decoder's options, which it checks. Their names are those of `lagfast.Decoder`."""

    def __init__(self, options: dict[str, Any], replaced: str, /) -> None: ...

class Decoder:
    def __init__(self, description: Description, reused: bool, /) -> None: ...
    def detect_if_readable(self, outputs: Any, /) -> list[_Array] | None: ...
    def detect(
        self, arrays: list[_Array], further_rows: _Array | None, with_sources: bool, /
    ) -> tuple[list[_Array], list[_Array]]: ...
    def in_photo(
        self, outputs: Any, frames: list[tuple[int, ...]], are_packed: bool, /
    ) -> list[tuple[_Array, _Array, _Array, _Array, _Array, _Array]] | None: ...
    def padded(self, arrays: list[_Array], /) -> tuple[_Array, _Array]: ...
    def decode(self, arrays: list[_Array], /) -> _Array: ...

def trees_built() -> int: ...
def simd_levels() -> list[str]: ...
def set_simd_level(name: str, /) -> None: ...
def set_thread_count(count: int, /) -> None: ...
def census(boxes: _Array, /) -> tuple[int | None, int, int]: ...
def count_within(boxes: _Array, sides: Sequence[float], /) -> list[int]: ...
def wh_iou(boxes: _Array, anchors: _Array, /) -> _Array: ...
def ratio_kmeans(boxes: _Array, k: int, /) -> list[float]: ...
def fitness(
    boxes: _Array,
    with_area: int,
    anchors: _Array,
    anchors_each: int,
    metric: str,
    threshold: float,
    /,
) -> _Array: ...
def search(
    boxes: _Array,
    diagonals: Sequence[float],
    counts: Sequence[int],
    metric: str,
    threshold: float,
    least_side: float,
    least_area: float,
    generations: int,
    seed: int,
    /,
) -> _Layers: ...
def cover(
    classes: Sequence[tuple[_Array, int, int]],
    owed_in_all: int,
    layers: _Layers,
    threshold: float,
    least_area: float,
    afresh: bool,
    /,
) -> _Layers: ...
def tally(
    boxes: _Array, diagonals: Sequence[float], layers: _Layers, metric: str, threshold: float, /
) -> tuple[list[tuple[int, int, int, float, float]], list[tuple[float, int, list[int]]]]: ...
def match_on_grids(
    boxes: _Array, layers: _Layers, strides: Sequence[int], threshold: float, /
) -> tuple[float, list[float], list[float]]: ...
def box_iou(
    rows: _Array, columns: _Array, fmt: str, is_double: bool, shape: Sequence[int], /
) -> _Array: ...
def nms(
    boxes: _Array,
    scores: _Array,
    labels: _Array | None,
    fmt: str,
    double_boxes: bool,
    double_scores: bool,
    threshold: float,
    /,
) -> _Array: ...
def frame(
    input_size: Sequence[int], image_size: Sequence[int], resize: str, stride: int, /
) -> list[int]: ...
def to_photo(frame: Sequence[int], rows: _Array, fmt: str, /) -> None: ...
def letterbox(
    pixels: _Array, frame: Sequence[int], batch: _Array, channels_last: bool, /
) -> None: ...
def read_rows(texts: list[str], /) -> tuple[_Array, _Array, _Array]: ...
def split_fields(line: str, /) -> list[str]: ...
def join_tiles(tiles: list[Any], columns: int, packed: Any, /) -> tuple[_Array, _Array, bool]: ...
def merge_tiles(
    detections: _Array,
    counts: _Array,
    windows: _Array,
    fmt: str,
    threshold: float,
    agnostic: bool,
    /,
) -> tuple[_Array, _Array]: ...
