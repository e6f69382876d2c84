"""Linear interpolation with its exact gradient: the inner loop of every registration."""

import numpy as np


class Interpolator:
    """Samples `channels` (C, *shape) at continuous indices. Beyond the edge, the edge's values go on."""

    def __init__(self, channels: np.ndarray) -> None:
        if 1 in channels.shape[1:]:
            channels = np.pad(channels, [(0, 0)] + [(0, int(n == 1)) for n in channels.shape[1:]], "edge")
        shape = channels.shape[1:]
        self._flat = np.ascontiguousarray(channels, np.float32).reshape(len(channels), -1)
        self._last = np.nextafter(np.array(shape, np.float32) - 1, np.float32(0))[:, None]
        self._strides = np.cumprod([1, *shape[:0:-1]])[::-1, None].astype(np.int32)
        self._corners = np.ravel_multi_index(np.indices((2,) * len(shape)), shape).ravel().tolist()

    def __call__(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (C, n) and their slopes along each axis (ndim, C, n), at float32 `indices` (ndim, n)."""
        ndim, count = indices.shape
        fractions = np.clip(indices, 0, self._last)
        inside = fractions == indices
        corners = self._gather(fractions)
        # Along each axis in turn, replace the two corners by their blend and their difference. This is
        # done in place and in few calls, since threads queue for the interpreter between calls.
        for axis in range(ndim):
            pairs = corners.reshape(len(self._flat), 2**axis, 2, 2 ** (ndim - 1 - axis), count)
            pairs[:, :, 1] -= pairs[:, :, 0]
            pairs[:, :, 0] += pairs[:, :, 1] * fractions[axis]
        slopes = corners.swapaxes(0, 1)[[2**k for k in range(ndim - 1, -1, -1)]]
        slopes *= inside[:, None]
        return corners[:, 0], slopes

    def values(self, indices: np.ndarray) -> np.ndarray:
        """The values alone, (C, ...), at float32 `indices` (ndim, ...)."""
        fractions = np.clip(indices.reshape(len(indices), -1), 0, self._last)
        corners = self._gather(fractions)
        for fraction in fractions:
            corners, steps = corners[:, : corners.shape[1] // 2], corners[:, corners.shape[1] // 2 :]
            steps -= corners
            steps *= fraction
            corners += steps
        return corners.reshape(len(self._flat), *indices.shape[1:])

    def _gather(self, places: np.ndarray) -> np.ndarray:
        """The values at the corners of each place's cell. `places` are left as fractions of their cells."""
        cells = np.floor(places)
        places -= cells
        steps = cells.astype(np.int32)
        steps *= self._strides
        first = steps.sum(axis=0, dtype=np.int32).astype(np.intp)
        corners = np.empty((len(self._flat), len(self._corners), len(first)), np.float32)
        # One list of places serves every corner, by way of views that begin at that corner.
        for channel, rows in zip(self._flat, corners):
            for corner, row in zip(self._corners, rows):
                channel[corner:].take(first, out=row, mode="wrap")
        return corners
