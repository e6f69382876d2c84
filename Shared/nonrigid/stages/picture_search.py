"""A start for 2D images that finds a part in the whole: every shift at every turn, by Fourier transforms."""

from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
from scipy import fft

from ..images.filtering import blurred
from ..images.grid import Grid
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..images.pyramid import Pyramid
from ..optimise.linear_model import rotation_matrix
from ..pairs.pair import Pair
from ..parallel import parallel_map, spans
from ..transforms.affine import Affine
from ..tuning import tuned
from .stage import Estimate, Monitor, Stage

_MOST_CELLS = 120  # across the larger image, in the first round


class PictureSearch(Stage):
    """Correlates the directions of fine edges, which shading and polarity leave alone."""

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        monitor.report("Finding a start", estimate)
        tuning = tuned()
        small, large = sorted(float(np.prod(grid.extent)) ** 0.5 for grid in (pair.domain, pair.moving.grid))
        cell = max(small / tuning.picture_cells, large / _MOST_CELLS, pair.problem.voxel)
        sigma = max(cell * tuning.picture_sigma, pair.problem.voxel * 0.7)
        fields = [_directions(pyramid, sigma) for pyramid in (pair.fixed, pair.moving)]
        step = 4 * cell / small  # a turn or zoom by half of this moves the rim by one cell
        turns, zooms = (
            step * np.arange(-(n := round(reach / step)), n + 1) for reach in (np.pi, tuning.picture_zoom)
        )
        trials = [(turn, zoom) for turn, zoom in product(turns, zooms) if not zoom or abs(turn) < 0.3]
        best = _best(pair, fields, cell, trials)
        for share in (0.4, 0.15):
            trials = [
                (best.turn + a, best.zoom + b) for a, b in product(share * step * np.arange(-1, 2), repeat=2)
            ]
            best = _best(pair, fields, max(cell / 2, pair.problem.voxel), trials)
        return replace(estimate, affine=best.pose)


@dataclass(frozen=True)
class _Trial:
    score: float
    turn: float
    zoom: float  # logarithmic
    pose: Affine


def _directions(pyramid: Pyramid, sigma: float) -> list[Image]:
    """The cosine and sine of twice each edge's angle, fading where there is no edge."""
    image = pyramid.at(sigma)
    grid = image.grid
    band = image.array - blurred(image, 2 * sigma).array
    x, y = np.einsum("k...,kj->j...", np.gradient(band), grid.inverse_axes)
    squares, covered = (x + 1j * y) ** 2, pyramid.covers(grid.points())
    squares *= covered / (np.abs(squares) + np.median(np.abs(squares[covered])) + 1e-30)
    return [Image(part.astype(np.float32), grid) for part in (squares.real, squares.imag)]


def _best(pair: Pair, fields: list[list[Image]], cell: float, trials: list[tuple[float, float]]) -> _Trial:
    cells, theirs = pair.domain.respaced(cell), pair.moving.grid.respaced(cell)
    fixed, moving = (
        np.stack([blurred(p, cell / 2, grid).array - blurred(p, 4 * cell, grid).array for p in parts])
        for parts, grid in zip(fields, (cells, theirs))
    )
    fixed_field, sample = fixed[0] + 1j * fixed[1], Interpolator(moving)
    reach = np.ceil(np.linalg.norm(theirs.extent) / cells.spacing).astype(int)
    window = Grid.centred(np.minimum(reach, 1.2 * max(theirs.shape)).tolist(), cells.axes, np.zeros(2))
    # Shifts that wrap round would leave too little overlap to win.
    size = [
        fft.next_fast_len(int(max(a, b) + 0.7 * min(a, b)), True) for a, b in zip(cells.shape, window.shape)
    ]
    spectrum, energy = fft.fft2(fixed_field, size), fft.rfft2(np.abs(fixed_field) ** 2, size)
    offsets, middle = window.points().reshape(-1, 2).T, (np.subtract(cells.shape, window.shape) - size) / 2
    centre, halves = (
        (np.array(theirs.shape)[:, None, None] - 1) / 2,
        np.array(theirs.shape)[:, None, None] / 2,
    )

    def scored(span: slice) -> _Trial:
        """The best of several trials, which are made at once to keep NumPy's calls long."""
        turns, zooms = np.transpose(trials[span])
        matrices = np.array([np.exp(zoom) * rotation_matrix(np.array([turn])) for turn, zoom in trials[span]])
        steps = np.einsum(
            "tij,jn->itn", theirs.inverse_axes @ matrices, offsets, dtype=np.float32, casting="same_kind"
        )
        parts = sample.values(steps + centre.astype(np.float32)) * (np.abs(steps) < halves).all(axis=0)
        real, imaginary = parts.reshape(2, -1, *window.shape)
        field = (real + 1j * imaginary) * np.exp(-2j * turns).astype(np.complex64)[:, None, None]
        sums = fft.ifft2(spectrum * fft.fft2(field, size).conj(), overwrite_x=True).real
        variances = fft.irfft2(energy * fft.rfft2(real**2 + imaginary**2, size).conj(), size)
        scores = sums / np.sqrt(np.maximum(variances, variances.max(axis=(1, 2), keepdims=True) / 4) + 1e-30)
        peaks = scores.max(axis=(1, 2)) / (1 + tuned().turn_doubt * (1 - np.cos(turns)) / 2)
        k = peaks.argmax()
        shift = (np.unravel_index(scores[k].argmax(), size) - middle) % size + middle
        source = cells.to_world(shift + (np.array(window.shape) - 1) / 2)
        return _Trial(peaks[k], turns[k], zooms[k], Affine.taking(source, theirs.centre, matrices[k]))

    return max(parallel_map(scored, spans(len(trials), 150_000 // prod(size))), key=lambda trial: trial.score)
