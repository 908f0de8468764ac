"""What `locate` hands to a reader."""

from __future__ import annotations

from dataclasses import dataclass, field

from .folders import Folders


@dataclass
class Source:
    format: str
    files: list[str]
    searched: list[str]
    folders: Folders
    image_of: dict[str, str] = field(default_factory=dict)
    """For formats with a text file per image: each file's image, where it has one."""
    class_names: dict[str, str] = field(default_factory=dict)
    keypoint_values: int = 0
    """How many numbers follow the box in a YOLO pose row."""
    missing_images: list[str] = field(default_factory=list)
    """Entries of a list file for which there is neither an image nor a label."""
    split: str | None = None
    """The split that was chosen from several."""
