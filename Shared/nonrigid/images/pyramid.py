"""An image made ready for registration: scaled to [0, 1], with its masks, at any smoothing."""

import numpy as np

from ..parallel import parallel_map
from ..tuning import tuned
from .filtering import blurred, by_slabs, thinned
from .grid import Grid
from .image import Image
from .intensity import Equaliser, Window

_LARGE_LEVEL = 10_000_000  # voxels


class Pyramid:
    """Holds `image` no sharper than `finest_sigma` millimetres. The full-size image is read only once."""

    def __init__(
        self,
        image: Image,
        mask: Image | None,
        field: Image | None,
        finest_sigma: float,
        name: str,
        equalise: bool = True,
    ) -> None:
        self.name, self.grid, self.masks = name, image.grid, [m for m in (mask, field) if m]
        window = Window.of(image.array, name)
        self._equaliser = Equaliser(window.scaled(thinned(image.array)))

        def convert(slab: np.ndarray) -> np.ndarray:
            return self._equaliser(window.scaled(slab)) if equalise else window.scaled(slab)

        extra, grid = self._sigma_between(0, finest_sigma), self._grid_at(finest_sigma)
        base = blurred(image, extra, grid, convert)
        if any(parallel_map(lambda s: window.missing(image.array[s]).any(), image.grid.slabs(1_000_000))):
            base = blurred(image, extra, grid, lambda a: convert(a) * ~window.missing(a))
            coverage = blurred(image, extra, grid, lambda a: (~window.missing(a)).astype(np.float32))
            self.masks.append(Image(coverage.array > tuned().least_coverage, grid))
            base = _filled(base, coverage)
        if field:
            weights = _measured(field, grid)
            base = _filled(Image(base.array * weights, grid), Image(weights, grid))
        self._levels = {finest_sigma: base}

    def at(self, sigma: float) -> Image:
        """The image with this total sigma, on a grid just fine enough for it."""
        finest = min(self._levels)
        if not (level := self._levels.get(sigma := max(sigma, finest))):
            # Made from the octave below, so that it does not depend on what else was asked for.
            source = finest * 2 ** max(0, int(np.log2(sigma / finest) - 1e-3))
            level = blurred(self.at(source), self._sigma_between(source, sigma), self._grid_at(sigma))
            self._levels[sigma] = level
        if sigma == finest and level.grid.size > _LARGE_LEVEL:  # the work on it needs the memory
            for other, image in list(self._levels.items()):
                if other > finest and image.grid.size > level.grid.size / 8:
                    self._levels.pop(other, None)
        return level

    def matched(self, sigma: float, other: Grid) -> Image:
        """The image at this sigma, and no sharper across thick slices than an image on `other` is."""
        image, own = self.at(sigma), self.grid
        widths = np.linalg.norm(other.axes.T @ own.direction, axis=0)
        widths, own_widths = tuned().slice_sigma * np.array([widths, own.spacing])
        extra = np.sqrt(np.maximum(0, widths**2 - np.maximum(sigma, own_widths) ** 2))
        extra *= extra > 0.7 * sigma
        return blurred(image, extra) if extra.any() else image

    def unequalised(self, image: Image) -> Image:
        """One of this equalised pyramid's images, in proportion to its original values again."""
        return Image(by_slabs(lambda slab: self._equaliser.undone(image.array[slab]), image.grid), image.grid)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Which of the points (..., ndim) lie in the image, in its masks and on real data."""
        covered = self.grid.contains(self.grid.to_index(points))
        for mask in self.masks:
            covered &= mask.marks(points)
        return covered

    def random_points(self, count: int, box: Grid, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` points that this image covers within the box; fewer only if it covers very little."""
        share = self.covers(box.random_points(1000, rng)).mean() if self.masks else 1
        points = box.random_points(round(count / max(share, 0.05)), rng)
        return points[self.covers(points)][:count] if self.masks else points

    def _sigma_between(self, start: float, end: float) -> np.ndarray:
        return np.sqrt(
            np.maximum(0, end**2 - np.maximum(start, tuned().voxel_sigma * self.grid.spacing) ** 2)
        )

    def _grid_at(self, sigma: float) -> Grid:
        wanted, native = tuned().spacing_per_sigma * sigma, self.grid.spacing
        return self.grid.respaced(np.where(wanted > 1.2 * native, wanted, native))


def _measured(field: Image, grid: Grid) -> np.ndarray:
    """1 within the field of view, and 0 outside."""
    rough = grid.coarsened(field.grid.spacing.min())
    inside = np.concatenate(
        parallel_map(lambda slab: field.marks(rough.crop([slab]).points()), rough.slabs())
    )
    return (blurred(Image(inside.astype(np.float32), rough), 0, grid).array > 0.5).astype(np.float32)


def _filled(weighted: Image, coverage: Image) -> Image:
    """Continue the image into its gaps from the values round them, so that a gap shows no edge."""
    grid, total, weight = weighted.grid, weighted.array.copy(), coverage.array + np.float32(1e-7)
    for voxels, say in ((2, 1e-2), (8, 1e-4)):
        sigma = voxels * grid.spacing.min()
        for part, summed in ((weighted, total), (coverage, weight)):
            summed += (
                say
                * blurred(blurred(part, sigma, grid.respaced(np.maximum(sigma, grid.spacing))), 0, grid).array
            )
    return Image(np.minimum(total / weight, 1), grid)
