"""What the readers of one call share."""

from __future__ import annotations

from dataclasses import dataclass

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
    rows_found: str | None = None
    """What they turned out to be, once some were met."""
