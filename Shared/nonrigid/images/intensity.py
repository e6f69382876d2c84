"""Which voxels hold data, and which range of values matters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import RegistrationError
from ..tuning import tuned
from .filtering import thinned
from .image import Image

_LUMA = np.array([0.2125, 0.7154, 0.0721], np.float32)
_TABLE = 4096
_BELOW_AIR = -1100  # no Hounsfield value lies below this


def scalar(image: Image) -> Image:
    """Colour as its luminance, and any other vector or complex pixel as its length."""
    array = np.abs(image.array) if image.array.dtype.kind == "c" else image.array
    if not image.is_vector:
        return Image(array, image.grid)
    if array.shape[-1] == 1:
        return Image(array[..., 0], image.grid)
    if array.shape[-1] in (3, 4):
        return Image(np.einsum("...c,c", array[..., :3], _LUMA), image.grid)
    return Image(np.linalg.norm(array, axis=-1), image.grid)


@dataclass(frozen=True)
class Window:
    """The range of an image's real values, leaving out padding, metal and hot voxels."""

    low: float
    high: float
    padding: float | None

    @classmethod
    def of(cls, array: np.ndarray, name: str) -> Window:
        for values in (thinned(array), array):  # a small object can slip between the thinned voxels
            values = np.sort(values[np.isfinite(values)].astype(float))
            if values.size and values[0] < values[-1]:
                break
        else:
            raise RegistrationError(
                f"{name} is constant, so there is nothing to align: choose another image."
            )
        tail, body = tuned().window_tail, tuned().window_body
        rest = values[np.searchsorted(values, values[0], "right") :]
        bottom, top = _quantiles(rest, tail, 1 - body)
        padded = values[0] < _BELOW_AIR and bottom - values[0] > 0.25 * (top - bottom) > 0
        # The brightest share is judged among the voxels off the background, which may be few.
        low, body_low = _quantiles(rest if padded else values, tail, body)
        reach = tuned().window_reach * (top - body_low)
        low, high = max(low, body_low - reach), min(_quantiles(rest, 1 - tail)[0], top + reach)
        if not low < high:
            low, high = values[0], values[-1]
        return cls(low, high, values[0] if padded else None)

    def missing(self, array: np.ndarray) -> np.ndarray:
        """Where `array` holds no measurement."""
        return ~np.isfinite(array) if self.padding is None else ~np.isfinite(array) | (array == self.padding)

    def scaled(self, array: np.ndarray) -> np.ndarray:
        """The window stretched over [0, 1] as float32, with all else, NaN too, pushed to its ends."""
        values = np.subtract(array, self.low, dtype=np.result_type(array.dtype, np.float32), order="C")
        values *= 1 / (self.high - self.low)
        np.fmax(values, 0, out=values)
        return np.fmin(values, 1, out=values).astype(np.float32, copy=False)


class Equaliser:
    """A remapping of [0, 1] by the square root of these values' histogram, which leaves no common tissue
    crowded into a narrow range, as soft tissue is in CT."""

    def __init__(self, scaled: np.ndarray) -> None:
        counts = np.bincount((scaled * 255.99).astype(np.intp).ravel(), minlength=256)
        density = np.sqrt(np.convolve(counts, [1, 2, 3, 2, 1], "same"))
        steps = np.append(0, np.cumsum(density + tuned().equaliser_floor * density.mean()))
        before, after = np.linspace(0, 1, 257), steps / steps[-1]
        self._forward, self._backward = (
            np.interp(np.linspace(0, 1, _TABLE), *ends).astype(np.float32)
            for ends in ((before, after), (after, before))
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _looked_up(self._forward, values)

    def undone(self, values: np.ndarray) -> np.ndarray:
        return _looked_up(self._backward, values)


def _looked_up(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    return table.take((values * (_TABLE - 1) + 0.5).astype(np.intp), mode="wrap")


def _quantiles(ordered: np.ndarray, *shares: float) -> list[float]:
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
