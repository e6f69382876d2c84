"""How well structures coincide: Dice and surface distances."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..errors import RegistrationError
from ..files.structures import Structures, check_structures
from ..images.grid import Grid
from ..images.image import Image
from ..limits import check_voxels
from ..parallel import parallel_map
from ..transforms.chain import Transform
from ..transforms.resampling import resample

_MOST_LABELS = 5000
_SEGMENT_MARGIN = 3  # in voxels, for what the deformation does between the probes
_NO_VOXELS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Overlap:
    """Distances are in millimetres, pooled over both surfaces' voxels; None if a surface is missing."""

    dice: float
    mean_distance: float | None
    p95_distance: float | None


_NO_OVERLAP = Overlap(0.0, None, None)


def measure_overlap(fixed: Structures, moving: Structures, transform: Transform) -> dict[str, Overlap]:
    """The overlap of each label within the fixed label map, or of each segment that both name."""
    check_structures(fixed, moving)
    if isinstance(fixed, Image) or isinstance(moving, Image):
        assert isinstance(fixed, Image) and isinstance(moving, Image)
        return {str(label): overlap for label, overlap in _compare(fixed, moving, transform).items()}
    return {name: _compare_segments(fixed[name], moving[name], transform) for name in fixed if name in moving}


def unpaired_segments(fixed: Structures, moving: Structures) -> tuple[str, ...]:
    """The names that only one side has, which `measure_overlap` leaves out."""
    if isinstance(fixed, Image) or isinstance(moving, Image):
        return ()
    return tuple(name for name in (*fixed, *moving) if (name in fixed) != (name in moving))


def _compare_segments(fixed: Image, moving: Image, transform: Transform) -> Overlap:
    """A segment is often cropped to its extent, so the fixed one's lattice is extended to hold both."""
    fixed, moving = (Image((mask.array != 0).view(np.uint8), mask.grid) for mask in (fixed, moving))
    if not (fixed.array.any() and moving.array.any()):
        return _NO_OVERLAP
    theirs = transform.inverse().map_points(_probes(moving))
    reach = fixed.grid.to_index(np.vstack([_probes(fixed), theirs]))
    low, high = np.round(reach.min(axis=0)), np.round(reach.max(axis=0))
    margin = np.where((np.array(fixed.grid.shape) == 1) & (high - low <= 1), 0, _SEGMENT_MARGIN)
    shape = tuple((high - low + 1 + 2 * margin).astype(int).tolist())
    check_voxels(shape, "The box round a pair of segments")
    grid = Grid(shape, fixed.grid.axes, fixed.grid.to_world(low - margin))
    extended = resample(fixed, Transform.identity(grid.ndim), grid, "nearest", 0)
    return _compare(extended, moving, transform).get(1, _NO_OVERLAP)


def _probes(mask: Image) -> np.ndarray:
    """World points throughout the box that bounds a mask."""
    (box,) = ndimage.find_objects(mask.array)
    grid = mask.grid.crop(box)
    lines = [np.linspace(-0.49, n - 0.51, 6) for n in grid.shape]
    return grid.to_world(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, grid.ndim))


def _compare(fixed: Image, moving: Image, transform: Transform) -> dict[int, Overlap]:
    warped = resample(moving, transform, fixed.grid, "nearest", 0).array
    first, second, shared = parallel_map(_volumes, [fixed.array, warped, warped * (fixed.array == warped)])
    labels = sorted(first.keys() | second.keys())
    if len(labels) > _MOST_LABELS:
        raise RegistrationError(
            f"The label maps hold {len(labels):,} values and the limit is {_MOST_LABELS:,}: "
            "give label maps, not scans."
        )
    surfaces = parallel_map(_surfaces, [fixed.array, warped])

    def overlap(label: int) -> Overlap:
        dice = 2 * shared.get(label, 0) / (first.get(label, 0) + second.get(label, 0))
        a, b = (surface.get(label, _NO_VOXELS) for surface in surfaces)
        if not (a.size and b.size):
            return Overlap(dice, None, None)
        distances = np.concatenate(
            parallel_map(lambda p: _distances(p[0], p[1], fixed.grid), [(a, b), (b, a)])
        )
        return Overlap(dice, float(distances.mean()), float(np.percentile(distances, 95)))

    return dict(zip(labels, parallel_map(overlap, labels)))


def _volumes(array: np.ndarray) -> dict[int, int]:
    """Each label's voxel count, summed over runs of one value, which are far fewer than the voxels."""
    flat = array.ravel()
    bounds = np.concatenate([[0], 1 + np.flatnonzero(flat[1:] != flat[:-1]), [flat.size]])
    labels, runs = np.unique(flat[bounds[:-1]], return_inverse=True)
    return {int(label): int(n) for label, n in zip(labels, np.bincount(runs, np.diff(bounds))) if label}


def _surfaces(array: np.ndarray) -> dict[int, np.ndarray]:
    """For each label, the flat indices of its voxels that share a face with another value."""
    border = np.zeros(array.shape, bool)
    for axis in range(array.ndim):
        lines, marks = np.moveaxis(array, axis, 0), np.moveaxis(border, axis, 0)
        changes = lines[1:] != lines[:-1]
        marks[1:] |= changes
        marks[:-1] |= changes
    border &= array != 0
    values = array[border]
    order = np.argsort(values, kind="stable")
    labels, starts = np.unique(values[order], return_index=True)
    return dict(zip(map(int, labels), np.split(np.flatnonzero(border)[order], starts[1:])))


def _distances(source: np.ndarray, target: np.ndarray, grid: Grid) -> np.ndarray:
    """From each voxel of one surface to the nearest of the other, in no particular order."""
    from scipy.spatial import KDTree  # slow to import, and few runs need it

    apart = np.setdiff1d(source, target, assume_unique=True)
    points, targets = (
        grid.to_world(np.column_stack(np.unravel_index(v, grid.shape))) for v in (apart, target)
    )
    found = KDTree(targets, leafsize=48, balanced_tree=False, compact_nodes=False).query(points)[0]
    return np.pad(found, (0, len(source) - len(apart)))
