"""Raster pictures of a plane, as data URLs."""

import base64
import struct
import zlib

import numpy as np
from scipy import ndimage

JACOBIAN_RANGE = 2.0  # the colours run from 1 / this to this
SHRUNK, UNCHANGED, GROWN, FOLDED = (33, 102, 172), (247, 247, 247), (178, 24, 43), (255, 214, 0)
_EDGE = (255, 140, 0)
_SQUARES = 8
_EDGE_SHARE = 0.17  # of the pixels, those steep enough to hold an edge

# Palette pictures are a third the size of colour ones. The last entry marks edges or folds.
_TOP = 254
_GREYS = np.linspace((0, 0, 0), (255, 255, 255), _TOP + 1)
_DIVERGING = np.vstack(
    [np.linspace(SHRUNK, UNCHANGED, 127, endpoint=False), np.linspace(UNCHANGED, GROWN, 128)]
)


def grey(values: np.ndarray) -> str:
    return _png(_levels(values), _GREYS, _EDGE)


def checkerboard(fixed: np.ndarray, moving: np.ndarray) -> str:
    rows, columns = np.indices(fixed.shape) // max(1, max(fixed.shape) // _SQUARES)
    return grey(np.where((rows + columns) % 2, moving, fixed))


def edge_overlay(fixed: np.ndarray, moving: np.ndarray) -> str:
    """The moving image's edges over the fixed image."""
    levels = _levels(0.85 * fixed)
    levels[_edges(moving)] = _TOP + 1
    return _png(levels, _GREYS, _EDGE)


def jacobian_colours(determinants: np.ndarray) -> str:
    levels = _levels(0.5 + 0.5 * np.log(np.maximum(determinants, 1e-6)) / np.log(JACOBIAN_RANGE))
    levels[determinants <= 0] = _TOP + 1
    return _png(levels, _DIVERGING, FOLDED)


def _levels(values: np.ndarray) -> np.ndarray:
    return (np.fmin(np.fmax(values, 0), 1) * _TOP + 0.5).astype(np.uint8)


def _edges(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pixels at which the slope is steep, and steeper than on either side."""
    slopes = np.array(
        np.gradient(ndimage.gaussian_filter(values, max(1.5, max(values.shape) / 220), truncate=2.5))
    )
    steepness = np.nan_to_num(np.hypot(*slopes))
    least = max(np.quantile(steepness[::3, ::3], 1 - _EDGE_SHARE), 0.15 * steepness.max(), 1e-3)
    steep = np.nonzero(steepness > least)
    across = slopes[:, steep[0], steep[1]] / steepness[steep]
    sides = [ndimage.map_coordinates(steepness, steep + side * across, order=1) for side in (-1, 1)]
    return tuple(np.array(steep)[:, steepness[steep] >= np.maximum(*sides)])


def _png(levels: np.ndarray, ramp: np.ndarray, mark: tuple[int, int, int]) -> str:
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", *levels.shape[::-1], 8, 3, 0, 0, 0),
        b"PLTE": np.vstack([ramp, mark]).round().astype(np.uint8).tobytes(),
        b"IDAT": zlib.compress(np.pad(levels, [(0, 0), (1, 0)]).tobytes(), 1),
        b"IEND": b"",
    }
    content = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    return "data:image/png;base64," + base64.b64encode(content).decode()
