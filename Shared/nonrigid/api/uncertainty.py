"""The expected error of a transform, from a second registration in the other direction."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk

from ..files.images import ImageSource
from ..files.transforms import TransformSource, as_transform
from ..images.filtering import blurred
from ..images.grid import Grid
from ..images.image import Image
from ..pairs.edge_match import Probes, match_sigma
from ..pairs.pair import Pair
from ..pairs.plane import is_slice
from ..pairs.problem import Inputs, Problem
from ..parallel import workers
from ..recipes.catalogue import recipe_for
from ..settings import Settings
from ..stages.stage import Estimate, Monitor
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..tuning import tuned
from .scans import read_inputs


def uncertainty(
    transform: TransformSource,
    fixed: ImageSource,
    moving: ImageSource,
    *,
    method: str = "ja",
    fixed_mask: ImageSource | None = None,
    moving_mask: ImageSource | None = None,
    threads: int | None = None,
    cancel: Callable[[], bool] | None = None,
) -> sitk.Image:
    """As `Result.uncertainty`, for any transform from fixed to moving points."""
    with workers(threads, cancel):
        return expected_error(
            read_inputs(fixed, moving, fixed_mask, moving_mask), as_transform(transform), Settings(method)
        ).to_sitk()


def expected_error(inputs: Inputs, transform: Transform, settings: Settings) -> Image:
    """Errors are large where the way back misses, where edges match poorly, and where tissue is strained."""
    problem, tuning, (fixed, moving) = Problem(inputs), tuned(), inputs.channels[0]
    sigma, grid = match_sigma(problem), fixed.image.grid
    pair = Pair(problem, sigma)
    match = Probes.of(pair, problem.working(transform)).match
    nodes = grid.coarsened(problem.scale / tuning.uncertainty_nodes[problem.ndim])
    points, mapped = (each.reshape(-1, grid.ndim) for each in (nodes.points(), transform.map_grid(nodes)))
    settings = Settings(
        settings.method,
        "fast" if settings.preset == "fast" else "default",
        detail=False,
        seed=settings.seed ^ 1,
    )
    if is_slice(grid) and not is_slice(moving.image.grid):  # a volume cannot be registered to a slice
        misses = _solved(problem, settings).map_points(points) - mapped
    else:
        misses = _solved(Problem(inputs.reversed(points, mapped)), settings).map_points(mapped) - points
    miss, mismatch, strain = tuning.uncertainty_weights
    error = miss * np.linalg.norm(misses, axis=1).reshape(nodes.shape)
    error = np.hypot(error, sigma * (1 - max(match, 0)) * (mismatch + strain * _strain(mapped, nodes)))
    seen = problem.measured[0].shows(points) & problem.measured[1].shows(mapped)
    error += tuning.unseen_error * problem.scale * ~seen.reshape(nodes.shape)
    return blurred(Image(error.astype(np.float32), nodes), 0, grid)


def _solved(problem: Problem, settings: Settings) -> Transform:
    recipe, start = recipe_for(problem, settings), Estimate(Affine.identity(problem.ndim), settings.seed)
    return problem.restored(recipe.stage(Pair(problem, recipe.sigma), start, Monitor()).transform)


def _strain(mapped: np.ndarray, nodes: Grid) -> np.ndarray:
    """The size of Green's strain tensor, up to 1."""
    places, axes = mapped.reshape(*nodes.shape, -1), np.flatnonzero(np.greater(nodes.shape, 1))
    slopes = np.stack([np.gradient(places, nodes.spacing[axis], axis=axis) for axis in axes])
    tensor = np.einsum("i...k,j...k->...ij", slopes, slopes) - np.eye(len(axes))
    return np.minimum(np.linalg.norm(tensor, axis=(-2, -1)) / 2, 1)
