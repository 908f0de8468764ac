"""The ops of `lagfast._core`, on GPU arrays. It is built only where nvcc is found."""

from ._core import Decoder as Decoder
from ._core import box_iou as box_iou
from ._core import census as census
from ._core import count_within as count_within
from ._core import cover as cover
from ._core import fitness as fitness
from ._core import match_on_grids as match_on_grids
from ._core import nms as nms
from ._core import ratio_kmeans as ratio_kmeans
from ._core import search as search
from ._core import set_thread_count as set_thread_count
from ._core import tally as tally
from ._core import wh_iou as wh_iou

def device_count() -> int: ...
def probe(device: int, /) -> str: ...
