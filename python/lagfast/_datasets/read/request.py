"""What the readers of one call share."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._scenes.places import Place
from ..find.candidates import Candidate
from ..find.descriptions import Description
from ..find.folders import Folders


@dataclass
class Request:
    folders: Folders
    chosen: list[Candidate]
    description: Description | None
    """The data.yaml that named the candidates, if one did."""
    rows: str | None
    """What the caller says that long YOLO rows are."""
    class_field: str | None = None
    outlines: bool = False
    """Whether to read COCO's."""
    places: dict[str, Place] = field(default_factory=dict)
    """Where each GeoTIFF lies, once it was asked."""
    rows_found: str | None = None
    """What long YOLO rows turned out to be, once some were met."""
