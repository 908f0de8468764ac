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
        parents = [self._folders.images or self._home]
        parents += [] if self._folders.images else [os.path.dirname(self._home)]
        of_images = [place for parent in parents for place in self._folders.of_images(parent)]
        general = [place for place in of_images if not self._is_of_another_split(place)]
        # Such as val2017 for instances_val2017.json, and images/train for train_labels.csv.
        named = [
            one for parent in (*parents, *self._usual, *general) for one in self._named_in(parent)
        ]
        inner = [place for parent in named for place in self._folders.of_images(parent)]
        # Two splits may share one folder of images, unless this one has its own.
        return list(
            dict.fromkeys([*self._usual, *general, *named, *inner, *([] if named else of_images)])
        )

    def path_of(self, name: str) -> str | None:
        """A name may start with folders that are not there, or lack its suffix."""
        name = name.replace("\\", "/")
        steps = name.split("/")[-8:]
        tails = list(dict.fromkeys([name, *("/".join(steps[n:]) for n in range(len(steps)))]))
        if self._folders.images:  # which no name may lead out of
            tails = [tail for tail in tails if not (os.path.isabs(tail) or ".." in tail.split("/"))]
        # The other places take long to list among thousands of folders.
        found = _first_file(self._usual, tails[:1]) or _first_file(self.places, tails)
        bare = stem(steps[-1]) if suffix(steps[-1]) in IMAGE_SUFFIXES else steps[-1]
        for tail in [] if found else tails:
            places = [
                os.path.normpath(os.path.join(one, os.path.dirname(tail))) for one in self.places
            ]
            found = found or self._folders.find(places, bare)
        return found

    @cached_property
    def _usual(self) -> list[str]:
        return self._folders.image_folders(self._home)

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


def _first_file(places: list[str], names: list[str]) -> str | None:
    paths = (os.path.join(place, name) for name in names for place in places)
    return next(map(os.path.normpath, filter(os.path.isfile, paths)), None)
