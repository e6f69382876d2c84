"""Checked inputs, brought into the one frame in which the stages work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import prod

import numpy as np

from ..errors import RegistrationError
from ..images.field_of_view import fields_of_view
from ..images.grid import Grid
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..tuning import tuned
from .guides import Bodies, Landmarks
from .plane import Plane, is_slice
from .scan import Scan


@dataclass(frozen=True)
class Inputs:
    """The fixed and the moving scan of each channel, as the caller gave them. The first hold any guides."""

    channels: Sequence[tuple[Scan, Scan]]
    initial: Transform | None = None
    outline_names: tuple[str, ...] = ()

    def reversed(self, points: np.ndarray, places: np.ndarray) -> Inputs:
        """With the roles exchanged, for the moving scans round the `places` of fixed `points`."""

        def part(scan: Scan) -> Scan:
            grid = scan.image.grid
            image = scan.image.crop(grid.region(grid.covering(places, 4).corners))
            return (
                replace(scan, image=image) if np.all(image.grid.shape >= np.minimum(grid.shape, 8)) else scan
            )

        channels = [(part(moving), replace(fixed, bodies=())) for fixed, moving in self.channels]
        # Only the start's linear part is kept, or the way back would begin with the answer.
        some = points[:: len(points) // 2000 + 1]
        linear = self.initial and Transform(Affine.fitted(self.initial.map_points(some), some))
        return Inputs(channels, linear)


class Problem:
    """A pair in the working frame: the initial transform is undone, slices are 2D, and axes are upright."""

    def __init__(self, inputs: Inputs, cuts: bool = True) -> None:
        """Without `cuts`, as in the papers, padding counts as part of an image."""
        self.inputs, initial, ((fixed, moving), *further) = inputs, inputs.initial, inputs.channels
        grid = fixed.image.grid
        for name, ndim in (
            (moving.name, moving.image.grid.ndim),
            ("The initial transform", (initial or grid).ndim),
        ):
            if ndim != grid.ndim:
                raise RegistrationError(
                    f"{name} is {ndim}D but the fixed image is {grid.ndim}D: use one dimension."
                )
        self._outer, self._plane = initial or Transform.identity(grid.ndim), None
        #: The scanner's own alignment, where that differs from the given start.
        self.scanner = initial.inverse().linear if initial else None
        slices = is_slice(moving.image.grid)
        if slices and not is_slice(grid):
            raise RegistrationError(f"{moving.name} is one slice but the fixed image is a volume: swap them.")
        fixed, moving = map(Scan.within, (fixed, moving), fields_of_view(fixed.image, moving.image, cuts))
        #: The first two scans in the caller's frame, each within its field of view.
        self.measured = fixed, moving
        if further:  # which may show what this one does not
            fixed = replace(fixed, image=inputs.channels[0][0].image)
        if initial:
            margins = [n // 8 * (n > 1 or not slices) for n in grid.shape]
            padded = grid.covering(grid.corners, margins)
            moving = moving.pulled_back(initial, padded)
        if is_slice(moving.image.grid):
            self._plane, self.scanner = Plane(grid), None
            lift = Transform(Plane(moving.image.grid).onto(self._plane)).inverse()
            self._outer = lift.then(self._outer)
            fixed, moving = (
                fixed.in_plane(self._plane),
                moving.pulled_back(lift, grid).in_plane(self._plane),
            )
        seen = _seen_outlines(fixed, moving)
        fixed, moving = (replace(s, outlines=tuple(compress(s.outlines, seen))) for s in (fixed, moving))
        self.outline_names = tuple(compress(inputs.outline_names, seen))
        self.fixed, self.moving = (
            replace(scan, image=scan.image.upright()) for scan in (fixed.unsheared(), moving)
        )
        images = self.fixed.image, self.moving.image
        self.landmarks = Landmarks.of(self.fixed, self.moving)
        frame = (
            self.working(Transform.identity(grid.ndim))
            if initial
            else Transform.identity(images[0].grid.ndim)
        )
        self.bodies = Bodies(fixed.bodies, frame) if fixed.bodies else None
        #: The part of the fixed grid that is registered, its typical width, and the spacing within slices.
        self.domain = _domain(self.fixed)
        self.scale = max(_typical_width(self.domain), _typical_width(self.fixed.image.grid) / 2)
        own, other = (float(np.median(image.grid.spacing)) for image in images)
        self.voxel, self.ndim = max(own, min(other, self.scale / 32)), self.domain.ndim
        self.further = [
            Problem(Inputs([(first.along(grid.unsheared()), second)], initial), cuts)
            for first, second in further
        ]
        self.voxel = min(channel.voxel for channel in (self, *self.further))
        for channel in self.further:
            channel.domain, channel.scale, channel.voxel = self.domain, self.scale, self.voxel

    @cached_property
    def anchors(self) -> Landmarks | None:
        """The guiding landmarks, or else the centres of the guiding structures."""
        centres = (
            np.array([o[:, 0].mean(axis=0) for o in scan.outlines]) for scan in (self.fixed, self.moving)
        )
        return self.landmarks or (Landmarks(*centres) if self.fixed.outlines else None)

    @property
    def steered(self) -> bool:
        return bool(self.landmarks or self.fixed.outlines or self.bodies)

    @property
    def starts_deformed(self) -> bool:
        return bool(self.inputs.initial and not self.inputs.initial.linear)

    @property
    def allowed_miss(self) -> float:
        """How far from each other the anchors can be under a pose that is right."""
        return self.scale * (tuned().gross_miss if self.landmarks else tuned().organ_miss)

    def working(self, transform: Transform) -> Transform:
        """A transform between the caller's images as one of the working frame."""
        undone = transform.then(self._outer.inverse())
        return self._plane.transform_2d(undone) if self._plane else undone

    def restored_points(self, points: np.ndarray) -> np.ndarray:
        """Points of the working frame as those of the caller's fixed image."""
        return self._plane.points_3d(points) if self._plane else points

    def restored(self, transform: Transform) -> Transform:
        """A transform of the working frame as one between the caller's images."""
        return (self._plane.embedded(transform) if self._plane else transform).then(self._outer)


def _seen_outlines(fixed: Scan, moving: Scan) -> list[bool]:
    """Which guiding structures both scans show."""
    seen = [
        bool(fixed.surrounds(ours[:, 0]).any() and moving.surrounds(theirs[:, 0]).any())
        for ours, theirs in zip(fixed.outlines, moving.outlines)
    ]
    if seen and not any(seen):
        raise RegistrationError(
            "No guiding structure has an outline within both images: check that each label map belongs to "
            "its image, and give the fixed one first."
        )
    return seen


def _domain(fixed: Scan) -> Grid:
    grid = fixed.image.grid
    domain = grid.crop(grid.region(fixed.mask.grid.corners)) if fixed.mask else grid
    if not domain.size:
        raise RegistrationError(
            "The fixed mask lies outside the fixed image: check its origin and its transform."
        )
    return domain


def _typical_width(grid: Grid) -> float:
    """The geometric mean of the sides, with slabs counted thicker and long scans shorter than they are."""
    middle = np.median(grid.extent)
    return float(prod(np.clip(grid.extent, 0.5 * middle, 1.5 * middle)) ** (1 / grid.ndim))
