"""Finds the images that a label file names."""

from __future__ import annotations

import os
from functools import cached_property

from .folders import Folders
from .names import IMAGE_SUFFIXES, IMAGES, LABELS, SPLITS, canonical, has_role, stem, suffix, words

NO_IMAGE_ADVICE = "images= (--images) says where the images are"


class NamedImages:
    """For a label file, or for a folder with one for each image."""

    def __init__(self, folders: Folders, home: str, label_name: str = "") -> None:
        self._folders, self._home = folders, home
        self._words = tuple(map(canonical, words(stem(label_name))))

    @classmethod
    def of_file(cls, folders: Folders, path: str) -> NamedImages:
        return cls(folders, *os.path.split(path))

    @cached_property
    def places(self) -> list[str]:
        """The likeliest first."""
        usual = self._folders.image_folders(self._home)
        parents = [self._folders.images or self._home]
        parents += [] if self._folders.images else [os.path.dirname(self._home)]
        general = [place for parent in parents for place in self._folders.of_images(parent)]
        general = [place for place in general if not self._is_of_another_split(place)]
        # Such as val2017 for instances_val2017.json, and images/train for train_labels.csv.
        named = [
            place for parent in (*usual, *parents, *general) for place in self._named_in(parent)
        ]
        inner = [place for parent in named for place in self._folders.of_images(parent)]
        return list(dict.fromkeys([*named, *inner, *usual, *general]))

    def path_of(self, name: str) -> str | None:
        """A name may start with folders that are not there, or lack its suffix."""
        name = name.replace("\\", "/")
        steps = name.split("/")[-8:]
        for tail in dict.fromkeys([name, *("/".join(steps[n:]) for n in range(len(steps)))]):
            for place in self.places:
                if os.path.isfile(path := os.path.join(place, tail)):
                    return os.path.normpath(path)
        bare = stem(steps[-1]) if suffix(steps[-1]) in IMAGE_SUFFIXES else steps[-1]
        return self._folders.find(self.places, bare)

    def _named_in(self, parent: str) -> list[str]:
        """Its folders whose telling words stand in the label file's name."""
        own = tuple(word for word in self._words if word not in (*IMAGES, *LABELS))
        runs = (own[at : at + size] for size in range(len(own), 0, -1) for at in range(len(own)))
        by_words = self._folders.by_words(parent)
        names = dict.fromkeys(name for run in runs for name in by_words.get(run, ()))
        return [os.path.join(parent, name) for name in names if not has_role(name, LABELS)]

    def _is_of_another_split(self, folder: str) -> bool:
        mine, its = (
            {SPLITS[word] for word in own if word in SPLITS}
            for own in (self._words, words(os.path.basename(folder)))
        )
        return bool(mine and its) and not mine & its and "trainval" not in mine | its
