"""What an image's values tell about how to resample it: whether they are labels, and what surrounds it."""

from __future__ import annotations

import numpy as np

from ..images.image import Image

_SAMPLES = 300_000
_FEW_VALUES = 16
_AIR = (-1100, -900)  # in Hounsfield units, with its noise
_DARKEST_AIR = -1024


def is_label_map(image: Image) -> bool:
    """Whether the image holds whole numbers or colours in flat patches, which must not be averaged."""
    if image.array.dtype.kind not in ("iu" if image.is_vector else "biuf"):
        return False
    grid = image.grid
    # Across thick slices, even a label map changes at most steps.
    axes = [k for k in range(grid.ndim) if grid.shape[k] > 3] or range(grid.ndim)
    finest = min(grid.spacing[k] for k in axes)
    return all(_is_patchy(_lines(image, k)) for k in axes if grid.spacing[k] < 2 * finest)


def background_of(image: Image) -> float:
    """The value beyond a scan's edge: air for CT, a negative surround if it has one, and else 0."""
    if image.is_vector or image.array.dtype.kind not in "if":
        return 0
    array = np.atleast_1d(image.array.squeeze())
    sample = array[
        (slice(None, None, max(1, round((array.size / _SAMPLES) ** (1 / array.ndim)))),) * array.ndim
    ]
    border = np.concatenate([np.moveaxis(array, k, 0)[[0, -1]].ravel() for k in range(array.ndim)])
    values, border = sample[np.isfinite(sample)], border[np.isfinite(border)]
    if not values.size or values.min() >= 0 or (border == 0).sum() > border.size / 2:
        return 0
    least = float(values.min())
    unpadded = values[values > least] if least < _AIR[0] and values.max() > least else values
    lows = np.percentile(unpadded, [0, 0.5])
    if any(_AIR[0] <= low <= _AIR[1] for low in lows):
        return max(float(unpadded.min()), _DARKEST_AIR)
    surround = float(np.percentile(border, 50, method="lower")) if border.size else 0
    if surround <= 0.75 * lows[1] and surround < 0:
        return surround
    return least if values.max() < 0 else 0


def _lines(image: Image, axis: int) -> np.ndarray:
    """A sample of the rows along `axis`, with each colour as one number."""
    ndim = image.grid.ndim
    array = np.moveaxis(image.array, axis, ndim - 1)
    for stride in (max(1, round((image.grid.size / _SAMPLES) ** (1 / (ndim - 1)))), 1):
        lines = array[(slice(None, None, stride),) * (ndim - 1)]
        varied = (lines != lines[(0,) * ndim]).reshape(*lines.shape[: ndim - 1], -1).any(axis=-1)
        if varied.any():  # else a small object may lie between the rows
            break
    lines = lines[varied]
    if image.is_vector:
        return lines.astype(np.uint64) @ np.uint64(65537) ** np.arange(lines.shape[-1], dtype=np.uint64)
    return np.nan_to_num(lines)


def _is_patchy(lines: np.ndarray) -> bool:
    """Whether most values fill runs, or meet only the commonest value, as small lesions do.

    Each value has one vote, so that a scan's flat surround, however large, cannot make it a label map.
    """
    values, counts = np.unique(lines, return_counts=True)
    if values.dtype.kind == "f" and not np.allclose(values, values.round(), rtol=1e-3, atol=0):
        return False  # the tolerance is for labels that a file stores with a scale
    if len(values) <= _FEW_VALUES:
        return True
    ranks, ground = np.searchsorted(values, lines), counts.argmax()
    left, right = ranks[:, :-1], ranks[:, 1:]
    meeting = (left != right) & (left != ground) & (right != ground)
    meetings = np.bincount(np.append(left[meeting], right[meeting]), minlength=len(values))
    return bool(np.mean(meetings <= counts) > 0.5)
