"""A synthetic head in two contrasts, with a known deformation, for the demo and the self-tests."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage

from .images.grid import Grid
from .images.image import Image
from .parallel import parallel_map
from .transforms.affine import Affine
from .transforms.chain import Transform
from .transforms.spline import Spline

# By label: air, scalp, skull, fluid, grey matter, white matter, ventricles, eyes.
_T1 = np.array([0, 820, 90, 170, 520, 780, 150, 220], np.float32)
_T2 = np.array([0, 380, 60, 950, 560, 340, 1000, 900], np.float32)
_HEAD_RADII = np.array([74.0, 92.0, 72.0])
_FIELD_OF_VIEW = np.array([192.0, 224.0, 184.0])
_FOLD_SIZE = 2.2  # the spacing of the random field that draws the gyri, in millimetres


@dataclass(frozen=True, eq=False)
class Phantom:
    """`transform` is the true map from `fixed` (like T1) to `moving` (like T2). Points are (n, ndim), LPS."""

    fixed: Image
    moving: Image
    fixed_points: np.ndarray
    moving_points: np.ndarray
    fixed_labels: Image
    moving_labels: Image
    transform: Transform


def make_phantom(size: int = 128, ndim: int = 3, seed: int = 0) -> Phantom:
    """A head-sized pair with `size` voxels from front to back. `seed` draws the anatomy, warp and noise."""
    random = np.random.default_rng(seed)
    spacing = _FIELD_OF_VIEW[1] / size
    shape = [round(width / spacing) for width in _FIELD_OF_VIEW[:ndim][::-1]]
    grid = Grid.centred(shape, spacing * np.eye(ndim)[::-1], np.zeros(ndim))
    folds = ndimage.gaussian_filter(random.standard_normal((88,) * ndim), 1.5, mode="wrap")
    folds /= folds.std()

    controls = Grid.centred((9,) * ndim, 40 * np.eye(ndim)[::-1], np.zeros(ndim))
    warp = Spline(random.uniform(-11, 11, (ndim, *controls.shape)), controls).tapered()
    turn = np.radians([[0, -7, 3], [7, 0, -4], [-3, 4, 0]])[:ndim, :ndim]
    pose = Affine(linalg.expm(turn), np.array([5.0, -4.0, 3.0])[:ndim])

    fixed, fixed_labels = _scan(grid, Transform(warp), folds, _T1, random)
    moving, moving_labels = _scan(grid, Transform(pose.inverse()), folds, _T2, random)
    directions = random.standard_normal((24, ndim))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = directions * random.uniform(0.25, 0.75, (len(directions), 1)) * _HEAD_RADII[:ndim]
    truth = Transform(warp, pose)
    return Phantom(fixed, moving, points, truth.map_points(points), fixed_labels, moving_labels, truth)


def _scan(
    grid: Grid, to_anatomy: Transform, folds: np.ndarray, contrast: np.ndarray, random: np.random.Generator
) -> tuple[Image, Image]:
    """A noisy, unevenly lit image of the anatomy, and its label map."""
    values, labels = np.empty(grid.shape, np.float32), np.zeros(grid.shape, np.uint8)

    def paint(slab: slice) -> None:
        points = to_anatomy.map_grid(grid.crop([slab]))
        painted = np.zeros(points.shape[:-1], np.float32)
        for label, depth in _layers(points, folds):
            # A soft edge puts each border at its exact place between the voxels.
            painted += np.clip(0.5 + depth / (1.5 * grid.spacing[0]), 0, 1) * (contrast[label] - painted)
            labels[slab][depth > 0] = label
        values[slab] = painted * (1 + 0.001 * points[..., 0])

    parallel_map(paint, grid.slabs(32_768))
    noise = 12 * random.standard_normal((2, *grid.shape), np.float32)
    return Image(np.hypot(values + noise[0], noise[1]).astype(np.int16), grid), Image(labels, grid)


def _layers(points: np.ndarray, folds: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each structure's label and roughly how deep within it each point lies, in the order of painting."""
    ndim = points.shape[-1]
    coordinates = np.moveaxis(points, -1, 0).astype(np.float32)

    def ellipsoid(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        squares = sum(((x - c) / r) ** 2 for x, c, r in zip(coordinates, centre, radii))
        return np.asarray(1 - np.sqrt(squares)) * min(radii[:ndim])

    head = ellipsoid((0, 0, 0), tuple(_HEAD_RADII.tolist()))
    gyri = 3 * ndimage.map_coordinates(folds, coordinates / _FOLD_SIZE + 44, np.float32, order=1)
    brain = np.minimum(head - 12, 6 - 2 * gyri + np.maximum(head - 24, 0))
    return [
        (1, np.maximum(head, ellipsoid((0, -88, -24), (11, 16, 20)))),
        (2, head - 5),
        (3, head - 10),
        (4, np.minimum(brain, np.abs(coordinates[0]) - 1 + np.maximum(head - 40, 0))),
        (5, np.minimum(head - 15, (head - 30) / 25 - gyri)),
        (6, np.maximum(ellipsoid((-11, 2, 8), (7, 27, 11)), ellipsoid((12, 6, 8), (8, 22, 12)))),
        (7, np.maximum(ellipsoid((-29, -64, -28), (12, 12, 12)), ellipsoid((29, -64, -28), (12, 12, 12)))),
    ]
