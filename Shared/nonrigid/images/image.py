"""An array with its grid, and its conversion to and from SimpleITK."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import RegistrationError
from .grid import Grid


@dataclass(frozen=True, eq=False)
class Image:
    """`array` has the grid's shape, with one more axis at the end if the pixels are colours or vectors."""

    array: np.ndarray
    grid: Grid

    @property
    def is_vector(self) -> bool:
        return self.array.ndim > self.grid.ndim

    @classmethod
    def from_sitk(cls, image: sitk.Image) -> Image:
        """Wrap the pixels, read-only and without copying them."""
        return cls(np.asarray(_Pixels(image)), grid_of(image))

    def to_sitk(self) -> sitk.Image:
        array = self.array.astype(np.uint8) if self.array.dtype == bool else self.array
        image = sitk.GetImageFromArray(array, isVector=self.is_vector)
        image.SetOrigin(self.grid.origin.tolist())
        image.SetSpacing(self.grid.spacing[::-1].tolist())
        image.SetDirection(self.grid.direction[:, ::-1].ravel().tolist())
        return image

    def crop(self, region: tuple[slice, ...]) -> Image:
        return Image(self.array[region], self.grid.crop(region))

    def marks(self, points: np.ndarray) -> np.ndarray:
        """Which of the points (..., ndim) lie within a mask."""
        indices = self.grid.to_index(points)
        nearest = np.moveaxis(indices + 0.5, -1, 0).astype(np.intp)
        voxels = tuple(np.clip(line, 0, n - 1) for line, n in zip(nearest, self.grid.shape))
        return self.grid.contains(indices) & (self.array[voxels] != 0)

    def trimmed(self) -> Image:
        """A mask, cut to the box of what it marks."""
        return self.crop(ndimage.find_objects(self.array.view(np.uint8))[0])

    def upright(self) -> Image:
        """A view with its axes in a standard order and sense, so that storage order cannot sway results."""
        ndim, cosines = self.grid.ndim, np.abs(self.grid.direction).round(6)
        order = [0] * ndim
        for _ in range(ndim):
            world, axis = divmod(int(cosines.argmax()), ndim)
            order[ndim - 1 - world] = axis
            cosines[world], cosines[:, axis] = -1, -1
        grid = Grid(tuple(self.grid.shape[k] for k in order), self.grid.axes[:, order], self.grid.origin)
        turned = Image(self.array.transpose(*order, *range(ndim, self.array.ndim)), grid)
        return turned.crop(tuple(slice(None, None, -1 if s < 0 else 1) for s in grid.axes[::-1].diagonal()))


def grid_of(header: Any) -> Grid:
    """The grid of a SimpleITK image, or of a file reader that has read a header."""
    ndim = len(header.GetSize())
    if ndim not in (2, 3):
        raise RegistrationError(f"The image has {ndim} dimensions: extract one 2D or 3D frame from it.")
    axes = np.reshape(header.GetDirection(), (ndim, ndim)) * header.GetSpacing()
    return Grid(header.GetSize()[::-1], axes[:, ::-1], np.array(header.GetOrigin()))


class _Pixels:
    """Keeps a SimpleITK image's buffer alive for as long as an array looks at it."""

    def __init__(self, image: sitk.Image) -> None:
        self._view = sitk.GetArrayViewFromImage(image)
        self._image = image
        self.__array_interface__ = self._view.__array_interface__
