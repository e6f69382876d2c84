"""Small pairs with known answers, shared by the engine's tests."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

import nonrigid
from nonrigid import Grid, Image
from nonrigid.stages.spline_level import SplineLevel
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.spline import Spline

QUICK = {"samples": 30_000}
GOOD = 1.0  # millimetres: a quarter of the 3D phantom's voxel, from about 9 before


@cache
def head(size=56, ndim=3):
    return nonrigid.make_phantom(size, ndim)


def flat_head():
    return head(128, 2)


@cache
def rippled(ndim):
    """A texture, and the same under ripples too short for the spline's grid; with the true map."""
    rng, shape = np.random.default_rng(ndim), {2: (240, 220), 3: (72, 80, 76)}[ndim]
    grid = Grid(shape, np.eye(ndim)[::-1], np.zeros(ndim))
    texture = ndimage.gaussian_filter(rng.normal(size=shape), 1.3)
    waves = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0] * 2 * np.pi / (1.7 * shape[0] / 14)

    def truth(points):
        return points + 1.5 + 0.5 * np.sin(points @ waves)

    indices = np.moveaxis(grid.to_index(truth(grid.points())), -1, 0)
    return Image(ndimage.map_coordinates(texture, indices, mode="mirror"), grid), Image(texture, grid), truth


def error(result, pair):
    return distances(result.transform.map_points(pair.fixed_points), pair.moving_points).mean()


def distances(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=1)


def register(pair, method="ja", **keywords):
    return nonrigid.register(pair.fixed, pair.moving, method=method, **(QUICK | keywords))


def motion(degrees=(0, 0, 0), shift=(0, 0, 0)):
    return Affine(Rotation.from_rotvec(degrees, degrees=True).as_matrix(), np.array(shift, float))


def moved(image, affine):
    return Image(image.array, affine.moved(image.grid))


def with_moving_moved(pair, affine):
    return replace(
        pair, moving=moved(pair.moving, affine), moving_points=affine.map_points(pair.moving_points)
    )


def with_arrays(pair, fixed=None, moving=None):
    return replace(
        pair,
        fixed=Image(pair.fixed.array if fixed is None else fixed, pair.fixed.grid),
        moving=Image(pair.moving.array if moving is None else moving, pair.moving.grid),
    )


def random_grid(rng, shape, spacing=1.0):
    """Oblique, anisotropic and off centre."""
    direction, _ = np.linalg.qr(rng.normal(size=(len(shape),) * 2))
    return Grid(
        shape, direction * spacing * rng.uniform(0.7, 1.4, len(shape)), rng.uniform(-50, 50, len(shape))
    )


def random_spline(rng, ndim, size=2.0):
    grid = random_grid(rng, (7, 8, 6)[:ndim], 16)
    return Spline(rng.normal(0, size, (ndim, *grid.shape)), grid)


def through_sitk(transform, points):
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def jacobian_determinants(point_map, points, step=1e-3):
    """By finite differences, so as not to rely on the engine's derivatives."""
    mapped = point_map(points)
    columns = [(point_map(points + offset) - mapped) / step for offset in step * np.eye(points.shape[1])]
    return np.linalg.det(np.stack(columns, axis=-1))


def last_level(stage):
    """The last spline level of a recipe, as it is for a typical pair."""
    if isinstance(stage, SplineLevel):
        return stage
    parts = [*getattr(stage, "stages", []), *(getattr(stage, n, None) for n in ("following", "typical"))]
    return next(filter(None, map(last_level, filter(None, parts[::-1]))), None)
