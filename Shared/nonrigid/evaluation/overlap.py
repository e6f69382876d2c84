"""How well structures coincide: Dice and surface distances."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..files.structures import Structures, check_structures
from ..images.grid import Grid
from ..images.image import Image
from ..limits import check_voxels
from ..parallel import parallel_map
from ..transforms.chain import Transform
from ..transforms.resampling import resample
from .regions import Region, points_of, regions_of

type Quick = Callable[[Grid], Transform]
type Seen = Callable[[Grid], np.ndarray]
_SEGMENT_MARGIN = 3  # in voxels, for what the deformation does between the probes
_NO_VOXELS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Overlap:
    """Distances are in millimetres, pooled over both surfaces' voxels; None if a surface is missing.

    Dice is None if neither structure reaches into what both scans show.
    """

    dice: float | None
    mean_distance: float | None = None
    p95_distance: float | None = None
    maximum_distance: float | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    """A fixed structure, and its partner carried onto its lattice: whole, and as far as both scans show
    them, which is what is measured. `farthest` is where they part most."""

    overlap: Overlap
    fixed: Region
    carried: Region
    fixed_seen: Region
    carried_seen: Region
    farthest: np.ndarray | None = None

    @classmethod
    def apart(cls, fixed: Region) -> Comparison:
        nothing = Region.empty(fixed.grid)
        return cls(Overlap(0.0), fixed, nothing, fixed, nothing)


def compare_structures(
    fixed: Structures, moving: Structures, transform: Transform, seen: Seen, over: Quick | None = None
) -> dict[str, Comparison]:
    """Each label within the fixed label map, or each segment that both name.

    For a grid, `seen` gives the voxels that count, and `over` a quicker form of the transform.
    """
    check_structures(fixed, moving)
    over = over or (lambda grid: transform)
    if isinstance(fixed, Image) or isinstance(moving, Image):
        assert isinstance(fixed, Image) and isinstance(moving, Image)
        found = _compare(fixed, moving, over(fixed.grid), seen(fixed.grid))
        return {str(label): each for label, each in found.items()}
    return {
        name: _compare_segments(fixed[name], moving[name], transform, seen, over)
        for name in fixed
        if name in moving
    }


def unpaired_segments(fixed: Structures, moving: Structures) -> tuple[str, ...]:
    """The names that only one side has, which `compare_structures` leaves out."""
    if isinstance(fixed, Image) or isinstance(moving, Image):
        return ()
    return tuple(name for name in (*fixed, *moving) if (name in fixed) != (name in moving))


def _compare_segments(
    fixed: Image, moving: Image, transform: Transform, seen: Seen, over: Quick
) -> Comparison:
    """A segment is often cropped to its extent, so the fixed one's lattice is extended to hold both."""
    fixed, moving = (Image((mask.array != 0).view(np.uint8), mask.grid) for mask in (fixed, moving))
    apart = Comparison.apart(Region.of(fixed))
    if not (fixed.array.any() or moving.array.any()):
        return apart
    ours = [_probes(fixed)] if fixed.array.any() else []
    theirs = [transform.inverse().map_points(_probes(moving))] if moving.array.any() else []
    reach = fixed.grid.to_index(np.vstack(ours + theirs))
    low, high = np.round(reach.min(axis=0)), np.round(reach.max(axis=0))
    margin = np.where((np.array(fixed.grid.shape) == 1) & (high - low <= 1), 0, _SEGMENT_MARGIN)
    shape = tuple((high - low + 1 + 2 * margin).astype(int).tolist())
    check_voxels(shape, "The box round a pair of segments")
    grid = Grid(shape, fixed.grid.axes, fixed.grid.to_world(low - margin))
    extended = resample(fixed, Transform.identity(grid.ndim), grid, "nearest", 0)
    return _compare(extended, moving, over(grid), seen(grid)).get(1, apart)


def _probes(mask: Image) -> np.ndarray:
    """World points throughout the box that bounds a mask."""
    (box,) = ndimage.find_objects(mask.array)
    grid = mask.grid.crop(box)
    lines = [np.linspace(-0.49, n - 0.51, 6) for n in grid.shape]
    return grid.to_world(np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, grid.ndim))


def _compare(fixed: Image, moving: Image, transform: Transform, seen: np.ndarray) -> dict[int, Comparison]:
    grid, warped = fixed.grid, resample(moving, transform, fixed.grid, "nearest", 0)
    whole = parallel_map(regions_of, [fixed, warped])
    limited = [Image(each.array * seen, grid) for each in (fixed, warped)]
    common = regions_of(Image(limited[1].array * (fixed.array == warped.array), grid))
    regions = [*whole, *(whole if seen.all() else parallel_map(regions_of, limited)), common]
    surfaces = parallel_map(lambda each: _surfaces(each.array, seen), [fixed, warped])

    def compare(label: int) -> Comparison:
        ours, theirs, first, second, shared = (each.get(label, Region.empty(grid)) for each in regions)
        dice = 2 * shared.count / (first.count + second.count) if first.count or second.count else None
        a, b = (surface.get(label, _NO_VOXELS) for surface in surfaces)
        if not (a.size and b.size):
            return Comparison(Overlap(dice), ours, theirs, first, second)
        found = np.concatenate(parallel_map(lambda p: _distances(p[0], p[1], grid), [(a, b), (b, a)]))
        overlap = Overlap(dice, float(found.mean()), float(np.percentile(found, 95)), float(found.max()))
        farthest = points_of(np.append(a, b)[[found.argmax()]], grid)[0]
        return Comparison(overlap, ours, theirs, first, second, farthest)

    labels = sorted(whole[0].keys() | whole[1].keys())
    return dict(zip(labels, parallel_map(compare, labels)))


def _surfaces(array: np.ndarray, seen: np.ndarray) -> dict[int, np.ndarray]:
    """For each label, the flat indices of its voxels that share a face with another value, both seen."""
    border = np.zeros(array.shape, bool)
    for axis in range(array.ndim):
        lines, marks, shown = (np.moveaxis(each, axis, 0) for each in (array, border, seen))
        changes = (lines[1:] != lines[:-1]) & shown[1:] & shown[:-1]
        marks[1:] |= changes
        marks[:-1] |= changes
    border &= array != 0
    values = array[border]
    order = np.argsort(values, kind="stable")
    labels, starts = np.unique(values[order], return_index=True)
    return dict(zip(map(int, labels), np.split(np.flatnonzero(border)[order], starts[1:])))


def _distances(source: np.ndarray, target: np.ndarray, grid: Grid) -> np.ndarray:
    """From each voxel of one surface to the nearest of the other."""
    from scipy.spatial import KDTree  # slow to import, and few runs need it

    apart, distances = ~np.isin(source, target, assume_unique=True), np.zeros(len(source))
    tree = KDTree(points_of(target, grid), leafsize=48, balanced_tree=False, compact_nodes=False)
    distances[apart] = tree.query(points_of(source[apart], grid))[0]
    return distances
