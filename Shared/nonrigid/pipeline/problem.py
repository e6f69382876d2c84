"""Checked inputs, brought into the one frame in which the pipeline works."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import RegistrationError
from ..files.images import ImageSource, as_image
from ..images.grid import Grid
from ..images.image import Image
from ..images.intensity import scalar
from ..images.support import supports
from ..limits import check_voxels
from ..transforms.chain import Transform
from ..transforms.resampling import resample
from .plane import Plane, is_slice

_LEAST_WIDTH = 4  # voxels, along at least two axes


@dataclass(frozen=True, eq=False)
class Scan:
    """One side of a registration: a scalar image with its mask and guiding landmarks, if any."""

    name: str
    image: Image
    mask: Image | None = None
    guides: np.ndarray | None = None
    support: Image | None = None

    @classmethod
    def checked(
        cls, role: str, image: ImageSource, mask: ImageSource | None = None, guides: ArrayLike | None = None
    ) -> Scan:
        """`role` completes "The ...", as in "fixed image"."""
        name, side = f"The {role}", role.removesuffix(" image")
        scan = as_image(image, name)
        grid = scan.grid
        check_voxels(grid.shape, name)
        if sorted(grid.shape)[-2] < _LEAST_WIDTH:
            raise RegistrationError(
                f"{name} has the size {grid.shape[::-1]}: give one {_LEAST_WIDTH} voxels across or more."
            )
        if not (
            np.isfinite(grid.corners).all() and grid.spacing.all() and np.linalg.cond(grid.direction) < 1e3
        ):
            raise RegistrationError(f"{name} has no valid geometry: correct its spacing and direction.")
        return cls(
            name,
            scalar(scan),
            None if mask is None else _checked_mask(mask, f"The {side} mask", grid),
            None if guides is None else _checked_guides(guides, side, grid.ndim),
        )

    @property
    def masks(self) -> list[Image]:
        return [mask for mask in (self.mask, self.support) if mask]

    def pulled_back(self, transform: Transform, grid: Grid) -> Scan:
        """This scan as seen through `transform`: moved if that is linear, else resampled on `grid`."""
        inverse = transform.inverse()

        def pull(image: Image, interpolation: str, background: float) -> Image:
            if inverse.linear:
                return Image(image.array, inverse.linear.moved(image.grid))
            source = Image(
                image.array.astype(np.result_type(image.array, np.float32), copy=False), image.grid
            )
            return resample(source, transform, grid, interpolation, background)

        mask = self.mask and pull(self.mask, "nearest", 0)
        guides = None if self.guides is None else inverse.map_points(self.guides)
        return Scan(self.name, pull(self.image, "linear", np.nan), mask, guides)

    def flattened(self, plane: Plane) -> Scan:
        mask = self.mask and plane.flat_image(
            resample(self.mask, Transform.identity(3), self.image.grid, "nearest", 0)
        )
        guides = None if self.guides is None else plane.flat_points(self.guides)
        return Scan(self.name, plane.flat_image(self.image), mask, guides)

    def unsheared(self) -> Scan:
        if not self.image.grid.is_sheared:
            return self
        source = Image(self.image.array.astype(np.float32, copy=False), self.image.grid)
        identity, grid = Transform.identity(source.grid.ndim), source.grid.unsheared()
        return replace(self, image=resample(source, identity, grid, "linear", np.nan))


class Problem:
    """A pair in the working frame: the initial transform is undone, slices are 2D, and axes are upright."""

    def __init__(self, fixed: Scan, moving: Scan, initial: Transform | None = None) -> None:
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
        if initial:
            margins = [n // 8 * (n > 1 or not slices) for n in grid.shape]
            padded = Grid.centred(
                np.add(grid.shape, np.multiply(margins, 2)).tolist(), grid.axes, grid.centre
            )
            moving = moving.pulled_back(initial, padded)
        if is_slice(moving.image.grid):
            self._plane, self.scanner = Plane(grid), None
            lift = Transform(Plane(moving.image.grid).onto(self._plane)).inverse()
            self._outer = lift.then(self._outer)
            fixed, moving = (
                fixed.flattened(self._plane),
                moving.pulled_back(lift, grid).flattened(self._plane),
            )
        scans = fixed.unsheared(), moving
        images = [scan.image.upright() for scan in scans]
        self.fixed, self.moving = (
            replace(scan, image=image, support=support)
            for scan, image, support in zip(scans, images, supports(*images))
        )

    def working(self, transform: Transform) -> Transform:
        """A transform between the caller's images as one of the working frame."""
        undone = transform.then(self._outer.inverse())
        return self._plane.flat_transform(undone) if self._plane else undone

    def restored(self, transform: Transform) -> Transform:
        """A transform of the working frame as one between the caller's images."""
        return (self._plane.embedded(transform) if self._plane else transform).then(self._outer)


def _checked_mask(source: ImageSource, name: str, grid: Grid) -> Image:
    mask = scalar(as_image(source, name))
    if mask.grid.ndim != grid.ndim:
        raise RegistrationError(
            f"{name} is {mask.grid.ndim}D but its image is {grid.ndim}D: use one dimension."
        )
    inside = (mask.array > 0) | (mask.array < 0)  # NaN is outside
    if not inside.any():
        raise RegistrationError(f"{name} is empty: mark the region to register, or leave the mask out.")
    axes = range(grid.ndim)
    used = [np.flatnonzero(inside.any(axis=tuple(j for j in axes if j != k))) for k in axes]
    return Image(inside, mask.grid).crop(tuple(slice(u[0], u[-1] + 1) for u in used))


def _checked_guides(source: ArrayLike, role: str, ndim: int) -> np.ndarray:
    points = np.asarray(source, float)
    if points.ndim != 2 or points.shape[1] != ndim or not len(points) or not np.isfinite(points).all():
        raise RegistrationError(
            f"The {role} guiding landmarks have shape {points.shape}: give finite points, (n, {ndim})."
        )
    return points
