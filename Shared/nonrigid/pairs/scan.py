"""One side of a registration, checked."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..images.intensity import scalar
from ..limits import check_voxels
from ..transforms.chain import Transform
from ..transforms.resampling import resample
from .plane import Plane

_LEAST_WIDTH = 4  # voxels, along at least two axes


@dataclass(frozen=True, eq=False)
class Scan:
    """A scalar image with its mask and guiding landmarks, if any."""

    name: str
    image: Image
    mask: Image | None = None
    guides: np.ndarray | None = None
    support: Image | None = None

    @classmethod
    def checked(
        cls, role: str, image: Image, mask: Image | None = None, guides: ArrayLike | None = None
    ) -> Scan:
        """`role` completes "The ...", as in "fixed image"."""
        name, side = f"The {role}", role.removesuffix(" image")
        grid = image.grid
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
            scalar(image),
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

    def in_plane(self, plane: Plane) -> Scan:
        mask = self.mask and plane.image_2d(
            resample(self.mask, Transform.identity(3), self.image.grid, "nearest", 0)
        )
        guides = None if self.guides is None else plane.points_2d(self.guides)
        return Scan(self.name, plane.image_2d(self.image), mask, guides)

    def unsheared(self) -> Scan:
        if not self.image.grid.is_sheared:
            return self
        source = Image(self.image.array.astype(np.float32, copy=False), self.image.grid)
        identity, grid = Transform.identity(source.grid.ndim), source.grid.unsheared()
        return replace(self, image=resample(source, identity, grid, "linear", np.nan))


def _checked_mask(source: Image, name: str, grid: Grid) -> Image:
    mask = scalar(source)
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
