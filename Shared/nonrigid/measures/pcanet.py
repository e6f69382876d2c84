"""PCANet's two banks of filters, and how they are learned (Zhu et al. 2018, eq. 1-5)."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from .patches import correlate, random_patches

_FORMAT, _VERSION = "nonrigid-pcanet-filters", 1
_MOST_VALUES = 4_000_000  # kept for training, however many images there are
_TIE = 0.01  # eigenvalues this close, relative to their size, count as equal


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Orthonormal, zero-mean filters of shape (L, k, k) or (L, k, k, k), strongest first."""

    first: np.ndarray
    second: np.ndarray

    @property
    def ndim(self) -> int:
        return self.first.ndim - 1

    def check_dimension(self, ndim: int) -> None:
        if self.ndim != ndim:
            raise RegistrationError(
                f"The filters are {self.ndim}D but the images are {ndim}D (a single slice counts as 2D): "
                f"train filters on {ndim}D images, or leave the filters out."
            )

    def to_json(self) -> str:
        stages = {"first": self.first.tolist(), "second": self.second.tolist()}
        return json.dumps({"format": _FORMAT, "version": _VERSION, **stages})

    @classmethod
    def from_json(cls, text: str, name: str = "The filter file") -> FilterBank:
        unusable = RegistrationError(f"{name} does not hold PCANet filters: make it with `nonrigid train`.")
        try:
            stored = json.loads(text)
            if stored["format"] == _FORMAT and stored["version"] > _VERSION:
                raise RegistrationError(
                    f"{name} has format version {stored['version']}: update this software."
                )
            first, second = np.array(stored["first"], float), np.array(stored["second"], float)
        except (ValueError, KeyError, TypeError):
            raise unusable from None
        sides = {*first.shape[1:], *second.shape[1:]}
        square = first.ndim == second.ndim in (3, 4) and len(sides) == 1 and min(sides) % 2 and min(sides) > 1
        if not (stored["format"] == _FORMAT and square and np.isfinite(first.sum() + second.sum())):
            raise unusable
        return cls(first, second)

    def picture(self) -> Image:
        """One column for each filter: the first stage above the second, and a 3D filter slice by slice."""
        size, columns = self.first.shape[-1], max(len(self.first), len(self.second))
        rows = []
        for stage in (self.first, self.second):
            tiles = stage.reshape(len(stage), -1, size, size)
            grey = 127.5 + 127.5 * tiles / (np.abs(tiles).max(axis=(1, 2, 3), keepdims=True) + 1e-12)
            framed = np.pad(grey, [(0, columns - len(stage)), (0, 0), (1, 0), (1, 0)], constant_values=255)
            rows.append(
                np.pad(
                    np.hstack(list(framed.reshape(columns, -1, size + 1))),
                    [(0, 1), (0, 1)],
                    constant_values=255,
                )
            )
        array = np.kron(np.vstack(rows), np.ones((12, 12))).round().astype(np.uint8)
        return Image(array, Grid(array.shape, np.eye(2)[::-1], np.zeros(2)))


@dataclass(frozen=True)
class PCANet:
    """The network's shape: k, L1 and L2."""

    patch_size: int = 3
    first_filters: int = 8
    second_filters: int = 8
    seed: int = 0

    def learn(self, arrays: Iterable[np.ndarray], patches: int = 30_000) -> FilterBank:
        """Learn both stages from a random choice of at most this many patches of the arrays."""
        size, rng = self.patch_size, np.random.default_rng(self.seed)
        kept, keys = None, np.empty(0)
        for array in arrays:
            # A patch this wide holds a whole patch of first-stage responses: one pass serves both stages.
            count = min(patches, _MOST_VALUES // (2 * size - 1) ** array.ndim)
            new = random_patches(array, 2 * size - 1, count, rng)
            kept = new if kept is None else np.concatenate([kept, new])
            keys = np.append(keys, rng.random(len(new)))
            winners = np.sort(np.argsort(keys)[:count])
            kept, keys = kept[winners], keys[winners]
        if kept is None:
            raise RegistrationError("There are no training images: give at least one.")
        centres = kept[:, *[slice(size // 2, size // 2 + size)] * (kept.ndim - 1)]
        first = principal_filters(centres, self.first_filters)
        outputs = correlate(kept, first.astype(np.float32)).reshape(-1, *first.shape[1:])
        return FilterBank(first, principal_filters(outputs, self.second_filters))


def principal_filters(patches: np.ndarray, count: int) -> np.ndarray:
    """The leading principal components of the mean-removed patches (n, k, ..., k), as filters."""
    rows = patches.reshape(len(patches), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    size = rows.shape[1]
    scatter = sum(np.asarray(part.T @ part, float) for part in np.array_split(rows, -(-len(rows) // 256)))
    # Subtracting a constant sends the mean, which is no filter, below every true component.
    values, vectors = np.linalg.eigh(scatter - np.trace(scatter) - 1)
    values, vectors = values[:0:-1], vectors[:, :0:-1]
    # Rounding picks the signs, and the basis within equal eigenvalues. A fixed probe picks them here.
    probe = np.sqrt(np.arange(size) + 2.0)
    gaps = np.flatnonzero(-np.diff(values) > _TIE * np.abs(values[:-1]) + 1e-7 * values[0]) + 1
    for tied in np.split(vectors, gaps, axis=1):
        tied[:] = tied @ np.linalg.eigh(tied.T @ (probe[:, None] * tied))[1]
    vectors = vectors * np.where(probe @ vectors < 0, -1, 1)
    return vectors.T[:count].reshape(-1, *patches.shape[1:])
