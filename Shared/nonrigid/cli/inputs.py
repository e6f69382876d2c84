"""The files of one pair, read and checked before any work starts."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..api.result import Result
from ..errors import RegistrationError
from ..evaluation.evaluate import Evaluation, evaluate
from ..evaluation.overlap import check_labels
from ..files.images import as_image
from ..files.landmarks import as_landmarks
from ..images.grid import Grid
from ..images.image import Image
from ..landmarks import Landmarks, pair_landmarks
from ..parallel import parallel_map
from ..transforms.chain import Transform

IMAGES = {
    "fixed": "fixed image", "moving": "moving image", "fixed_mask": "fixed mask",
    "moving_mask": "moving mask", "fixed_labels": "fixed label map", "moving_labels": "moving label map",
}  # fmt: skip
TITLES = IMAGES | {
    "fixed_points": "fixed landmarks", "moving_points": "moving landmarks", "fixed_guides": "fixed guides",
    "moving_guides": "moving guides", "initial_transform": "initial transform", "filters": "filters",
    "moving_filters": "moving filters", "transform": "transform", "inverse": "inverse transform",
}  # fmt: skip
Grids = tuple[Grid | None, Grid | None]


@dataclass(frozen=True, eq=False)
class Inputs:
    """`paths` and `images` hold what was given, under the keys of `TITLES`."""

    paths: dict[str, str]
    images: dict[str, Image]
    points: tuple[Landmarks, Landmarks] | None
    guides: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def read(cls, paths: dict[str, str], coordinates: str | None) -> Inputs:
        _check_both(paths, "labels")
        keys = [key for key in IMAGES if key in paths]
        images = dict(zip(keys, parallel_map(lambda key: as_image(paths[key], f"The {IMAGES[key]}"), keys)))
        for key, image in images.items():
            first = images[keys[0]]
            if image.grid.ndim != first.grid.ndim:
                raise RegistrationError(
                    f"The {IMAGES[key]} '{paths[key]}' is {image.grid.ndim}D and the {IMAGES[keys[0]]} "
                    f"{first.grid.ndim}D: use inputs of one dimension."
                )
            if key.endswith("labels"):
                check_labels(image, f"The {IMAGES[key]} '{paths[key]}'")
        fixed, moving = (images[key].grid if key in images else None for key in ("fixed", "moving"))
        points = read_point_lists(paths, "points", coordinates, (fixed, moving))
        if points:
            pair_landmarks(*points, fixed.ndim if fixed else None)
        return cls(paths, images, points, read_guides(paths, coordinates, (fixed, moving)))

    @property
    def registration_keywords(self) -> dict[str, Any]:
        images = {key: image for key, image in self.images.items() if not key.endswith("labels")}
        files = {key: self.paths.get(key) for key in ("initial_transform", "filters", "moving_filters")}
        return {**images, **files, "guides": self.guides}

    @property
    def names(self) -> dict[str, str]:
        """For a report, which should not give away the folders."""
        return {TITLES[key].capitalize(): Path(path).name for key, path in self.paths.items()}

    def evaluate(self, transform: Result | Transform, thoroughly: bool = True) -> Evaluation:
        """Unless `thoroughly`, a result's deformation is not measured."""
        given: dict[str, Any] = dict(zip(("fixed_points", "moving_points"), self.points or ()))
        given |= {key: image for key, image in self.images.items() if thoroughly or key.endswith("labels")}
        if thoroughly or not isinstance(transform, Result):
            return evaluate(transform, guides=self.guides, inverse=self.paths.get("inverse"), **given)
        brief = evaluate(transform.transform, guides=self.guides, **given)
        return replace(
            brief, verdict=transform.verdict, fixed=self.images["fixed"], moving=self.images["moving"]
        )


def given_paths(options: Mapping[str, Any]) -> dict[str, str]:
    return {key: options[key] for key in TITLES if options.get(key) is not None}


def read_point_lists(
    paths: Mapping[str, str], kind: str, coordinates: str | None, grids: Grids
) -> tuple[Landmarks, Landmarks] | None:
    """The fixed and the moving "points" or "guides", if they were given."""
    if not _check_both(paths, kind):
        return None
    noun = "landmark" if kind == "points" else "guide"
    fixed, moving = (
        as_landmarks(paths[f"{role}_{kind}"], f"The {role} {noun} file", coordinates, grid)
        for role, grid in zip(("fixed", "moving"), grids)
    )
    return fixed, moving


def read_guides(
    paths: Mapping[str, str], coordinates: str | None, grids: Grids
) -> tuple[np.ndarray, np.ndarray] | None:
    lists = read_point_lists(paths, "guides", coordinates, grids)
    pairs = pair_landmarks(*lists, grids[0].ndim if grids[0] else None) if lists else None
    if pairs and pairs.left_out:
        print(f"nonrigid: guides left out (no placed partner): {', '.join(pairs.left_out)}", file=sys.stderr)
    return (pairs.fixed, pairs.moving) if pairs else None


def _check_both(paths: Mapping[str, str], kind: str) -> bool:
    given = [key for key in (f"fixed_{kind}", f"moving_{kind}") if key in paths]
    if len(given) == 1:
        raise RegistrationError(
            f"'{paths[given[0]]}' has no partner: give both the fixed and the moving {kind}."
        )
    return bool(given)
