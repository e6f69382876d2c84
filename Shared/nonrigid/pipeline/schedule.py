"""The levels of a registration. Every length derives from the images' extent and spacing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.pyramid import VOXEL_BLUR
from ..settings import Settings
from .level import Detail, Level, control_grid
from .problem import Problem, Scan
from .published import published_levels
from .stiffness import Stiffness


@dataclass(frozen=True)
class _Effort:
    levels: int
    voxel_blur: float  # the last level's blur in voxels, unless that is finer than
    resolution: float  # the scale divided by this, which bounds the work on large volumes
    first_stiffness: float = 1.0  # few iterations need a softer start
    flat_thinning: float = 4.5  # 2D images take this many times fewer samples
    last_iterations: float = 1.0  # as a share: on fine 3D levels, more samples pay better than more steps


_EFFORTS = {
    "fast": _Effort(4, 0.55, 260, first_stiffness=0.5, flat_thinning=3),
    "default": _Effort(5, 0.55, 400, last_iterations=0.5),
    "accurate": _Effort(6, 0.45, 480),
    "paper": _Effort(3, VOXEL_BLUR, 400),
}
_FLAT_SHARPNESS = 1.4  # 2D images afford this much less blur
_FIRST_RESOLUTION = 72  # more blur than this moves the edges of unlike contrasts apart
_LINEAR_SAMPLES = 8000
_FIRST_SAMPLES = 60_000
_LEAST_DETAIL_VOXELS = 8  # along each axis
_CELLS = (10, 14, 16)  # across the scale: on the first level, the last, and the last for like contrasts
_FLAT_CELLS = (12, 13, 13)
_LIKENESS = (0.55, 0.75)  # between these, contrasts go from unlike to like
# The stiffness on the first and the last level: for unlike contrasts, for like ones, and in 2D.
_UNLIKE, _LIKE, _FLAT = (0.015, 0.015), (0.002, 0.004), (0.015, 0.012)
_NEARLY_AFFINE_GAIN = 0.06  # nats; a 2D pair's first level gains less than this by overfitting alone
_NEARLY_AFFINE_ENERGY = 0.002


class Schedule:
    """`domain` is the part of the fixed grid that is registered, and `scale` its typical width."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        grid, effort = problem.fixed.image.grid, _EFFORTS[settings.preset]
        self._settings, self._effort = settings, effort
        self.published, self._flat = settings.published, grid.ndim == 2
        self.domain = _domain(problem.fixed)
        self.scale = max(_typical_width(self.domain), _typical_width(grid) / 2)
        self.voxel = max(_voxel_width(grid), min(_voxel_width(problem.moving.image.grid), self.scale / 32))
        blur = max(effort.voxel_blur * self.voxel, self.scale / effort.resolution)
        self.finest_blur = blur / (_FLAT_SHARPNESS if self._flat and not self.published else 1)
        self.search_blur = max(self.scale / 48, self.finest_blur)
        first_blur = max(self.scale / _FIRST_RESOLUTION, 2 * self.finest_blur)
        self._blurs = [
            self.finest_blur * r
            for r in np.geomspace(first_blur / self.finest_blur, 1, effort.levels).tolist()
        ]
        self.levels = self._linear_levels() + (self._spline_levels() if settings.bspline else [])

    @property
    def following_levels(self) -> list[Level]:
        """For a pair that starts from a neighbour's result: a level for reach, a brief one, and the last."""
        splines = [level for level in self.levels if level.control]
        if not splines:
            return self.levels
        bridge = [replace(level, iterations=(level.iterations + 1) // 2) for level in splines[2:-1][-1:]]
        return [splines[1], *bridge, splines[-1]]

    def adapts(self, level: Level) -> bool:
        return bool(level.control) and not (self.published or self._flat)

    def stiffer_levels(self, gain: float) -> list[Level] | None:
        """Spline levels to start again with, if the first one gained so little that it was fitting noise.

        Tissue sections are like that: nearly affine, and only roughly alike.
        """
        if self.published or not self._flat or gain > _NEARLY_AFFINE_GAIN:
            return None
        return self._spline_levels(_NEARLY_AFFINE_ENERGY)

    def adapted(
        self, level: Level, likeness: float, best_likeness: float, slight_energy: float | None = None
    ) -> Level:
        """A spline level for images whose contrasts are this alike now, and were this alike at best.

        Blur shifts the edges of unlike contrasts against each other, and noise lowers the likeness too.
        Only like images can be trusted with a soft spline on a fine grid, which sliding organs need.
        """
        freedom, fineness = np.interp([likeness, best_likeness], _LIKENESS, [0, 1]).tolist()
        first_cells, last_cells, most_cells = _FLAT_CELLS if self._flat else _CELLS
        finest = self._settings.grid_spacing or max(self.scale / most_cells, 4 * self.voxel)
        last = self._settings.grid_spacing or max(
            self.scale / _between(last_cells, most_cells, fineness), finest
        )
        spacing = _between(last, max(self.scale / first_cells, last), level.coarseness)
        control = control_grid(self.domain, finest, spacing / finest)
        first_weight, last_weight = (
            _FLAT if self._flat else (_between(*both, freedom) for both in zip(_UNLIKE, _LIKE))
        )
        weight = self._settings.smoothness * _between(
            last_weight, first_weight * self._effort.first_stiffness, level.coarseness
        )
        # The fine detail of like volumes looks at every voxel, so their fine levels need fewer samples.
        share = _between(0.5, 1, level.coarseness) if not self._flat and self.detail(best_likeness) else 1
        penalty = Stiffness(control, self.scale, weight, slight_energy)
        return replace(level, samples=round(share * level.samples), control=control, penalty=penalty)

    def detail(self, likeness: float) -> Detail | None:
        """The last stage for images whose contrasts were this alike at best, if they are to have one.

        Volumes of unlike contrasts have none: it would take their differences for motion.
        """
        settings, alike = self._settings, likeness >= _LIKENESS[1]
        wanted = settings.detail and not settings.grid_spacing and not self.published
        if not (wanted and (alike or self._flat) and min(self.domain.shape) >= _LEAST_DETAIL_VOXELS):
            return None
        return Detail.planned(
            self.domain, self.scale, self.voxel, self.finest_blur, settings.smoothness, alike
        )

    def _linear_levels(self) -> list[Level]:
        settings = self._settings
        samples, blurs = min(_LINEAR_SAMPLES, settings.samples), self._blurs
        levels = [Level("Rigid", blurs[0], samples, settings.iterations, 1)] if settings.rigid else []
        if settings.affine:
            levels.append(
                Level("Affine", blurs[-2], min(2 * samples, settings.samples), settings.iterations, 1)
            )
        if levels and not settings.bspline:
            levels.append(Level(levels[-1].stage, blurs[-1], settings.samples // 2, settings.iterations, 0))
        return levels

    def _spline_levels(self, slight_energy: float | None = None) -> list[Level]:
        settings, count = self._settings, len(self._blurs)
        if self.published:
            return published_levels(self.domain, self.voxel, settings)
        levels = []
        for k, blur in enumerate(self._blurs):
            coarseness = 1 - k / (count - 1)
            samples = _between(settings.samples, min(_FIRST_SAMPLES, settings.samples / 2), coarseness)
            share = 1 if self._flat else np.interp(coarseness, [0, 0.5], [self._effort.last_iterations, 1])
            level = Level(
                f"B-spline {k + 1}/{count}",
                blur,
                round(samples / (self._effort.flat_thinning if self._flat else 1)),
                max(1, round(settings.iterations * share)),
                coarseness,
            )
            levels.append(self.adapted(level, 0, 0, slight_energy))
        return levels


def _between(start: float, end: float, share: float) -> float:
    return start * (end / start) ** share


def _domain(fixed: Scan) -> Grid:
    grid = fixed.image.grid
    if fixed.mask is None:
        return grid
    corners = grid.to_index(fixed.mask.grid.corners) + 0.5
    low = np.maximum(np.floor(corners.min(axis=0) + 1e-3), 0)
    high = np.minimum(np.ceil(corners.max(axis=0) - 1e-3), grid.shape)
    if (high <= low).any():
        raise RegistrationError(
            "The fixed mask lies outside the fixed image: check its origin and its transform."
        )
    return grid.crop([slice(int(a), int(b)) for a, b in zip(low, high)])


def _typical_width(grid: Grid) -> float:
    """The geometric mean of the sides, with slabs counted thicker and long scans shorter than they are."""
    middle = np.median(grid.extent)
    return float(prod(np.clip(grid.extent, 0.5 * middle, 1.5 * middle)) ** (1 / grid.ndim))


def _voxel_width(grid: Grid) -> float:
    """The spacing within the slices."""
    return float(np.median(grid.spacing))
