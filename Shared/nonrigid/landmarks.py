"""Labelled point lists, and which point of one belongs to which of another."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import RegistrationError


@dataclass(frozen=True, eq=False)
class Landmarks:
    """`points` (n, 2 or 3) are in LPS millimetres, NaN where a point is not placed. Labels may be empty."""

    points: np.ndarray
    labels: tuple[str, ...]
    name: str = "The landmark list"

    @classmethod
    def of(cls, points: ArrayLike, labels: Sequence[str] = (), name: str = "The landmark list") -> Landmarks:
        try:
            array = np.asarray(points, float)
        except (TypeError, ValueError):
            raise RegistrationError(f"{name} is not an array of numbers: give one row a point.") from None
        if not array.size:
            raise RegistrationError(f"{name} has no points: place at least one.")
        if array.ndim != 2 or array.shape[1] not in (2, 3):
            raise RegistrationError(f"{name} has shape {array.shape}: give points as (n, 2) or (n, 3).")
        if np.isinf(array).any():
            raise RegistrationError(f"{name} has an infinite coordinate: correct it or leave the point out.")
        if len(labels) not in (0, len(array)):
            raise RegistrationError(
                f"{name} has {len(array)} points and {len(labels)} labels: give one each."
            )
        return cls(array, tuple(map(str, labels)) or ("",) * len(array), name)

    @property
    def placed(self) -> np.ndarray:
        return ~np.isnan(self.points).any(axis=1)

    def title(self, index: int) -> str:
        """A point's label, or else its number."""
        return self.labels[index] or str(index + 1)

    def in_dimension(self, ndim: int) -> np.ndarray:
        """The points with `ndim` coordinates. Those on a 2D image often carry a third, which is constant."""
        if self.points.shape[1] < ndim:
            raise RegistrationError(
                f"{self.name} has 2D points but the registration is 3D: add a third column."
            )
        heights = self.points[self.placed, ndim:]
        if heights.size and np.ptp(heights) > 1e-3:
            raise RegistrationError(
                f"{self.name} has 3D points but the registration is 2D: give them one third coordinate."
            )
        return self.points[:, :ndim]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Corresponding points. `indices` (n, 2) are their rows in the fixed and the moving list."""

    fixed: np.ndarray
    moving: np.ndarray
    labels: tuple[str, ...]
    indices: np.ndarray
    left_out: tuple[str, ...]


def pair_landmarks(fixed: Landmarks, moving: Landmarks, ndim: int | None = None) -> Pairs:
    """Pair by label where the labels identify the points, and else by order.

    Points that are not placed, or whose label is in one list only, are named in `left_out`.
    """
    ndim = ndim or min(fixed.points.shape[1], moving.points.shape[1])
    placed = fixed.placed, moving.placed
    matches = _matches(fixed, moving)
    rows = np.array([(i, j) for i, j in matches if placed[0][i] and placed[1][j]], int).reshape(-1, 2)
    if not len(rows):
        raise RegistrationError(f"{_both(fixed, moving)} share no placed point: place each point in both.")
    left_out = [fixed.title(i) for i in np.setdiff1d(range(len(fixed.labels)), rows[:, 0])]
    left_out += [moving.title(j) for j in np.setdiff1d(range(len(moving.labels)), [j for _, j in matches])]
    return Pairs(
        fixed.in_dimension(ndim)[rows[:, 0]],
        moving.in_dimension(ndim)[rows[:, 1]],
        tuple(fixed.title(i) for i in rows[:, 0]),
        rows,
        tuple(left_out),
    )


def _matches(fixed: Landmarks, moving: Landmarks) -> list[tuple[int, int]]:
    first, second = _keys(fixed, moving)
    shared = (set(first) & set(second)) - {""}
    if shared and first != second:
        for landmarks, keys in ((fixed, first), (moving, second)):
            if len(set(keys)) < len(keys) or "" in keys:
                raise RegistrationError(
                    f"{landmarks.name} has repeated or missing labels, and the other list's labels differ: "
                    "give each point its own label, the same in both."
                )
        if 2 * len(shared) <= min(len(first), len(second)):
            raise RegistrationError(
                f"{_both(fixed, moving)} share only {len(shared)} labels: use the same labels in both."
            )
        row_of = {key: j for j, key in enumerate(second)}
        return [(i, row_of[key]) for i, key in enumerate(first) if key in shared]
    if len(first) == len(second):
        return [(i, i) for i in range(len(first))]
    raise RegistrationError(
        f"{_both(fixed, moving)} have {len(first)} and {len(second)} points, and no labels in common: "
        "give both the same points in the same order, or the same labels."
    )


def _keys(fixed: Landmarks, moving: Landmarks) -> list[list[str]]:
    """What identifies each point: its label, less the list's own part where they run "F-1" and "M-1"."""
    labels = [[label.strip().casefold() for label in each.labels] for each in (fixed, moving)]
    keys = [_distinguishing(each) for each in labels]
    first, second = map(set, keys)
    merged = any(len(set(own)) < len(set(whole)) for own, whole in zip(keys, labels))  # as "+x" and "-x" are
    if merged or "" in first | second or not first & second:
        return labels
    if first == second:
        return keys
    from_0_and_1 = [[str(start + k) for k in range(len(keys[0]))] for start in (0, 1)]
    if set(labels[0]) & set(labels[1]) or sorted(keys) == from_0_and_1:
        return labels
    if first < second or second < first:
        return keys
    # Slicer gives a point that is placed again the next number, so neither number nor order is sure.
    only = [
        next(each.labels[k] for k, key in enumerate(own) if key not in other)
        for each, own, other in ((fixed, keys[0], second), (moving, keys[1], first))
    ]
    raise RegistrationError(
        f"{_both(fixed, moving)} are numbered differently, with no match for '{only[0]}' or '{only[1]}': "
        "give partners the same label, and delete the points that have none."
    )


def _distinguishing(labels: Sequence[str]) -> list[str]:
    """Each label's words and numbers, without those that begin or end them all."""
    words = [re.findall(r"[1-9]\d*|0(?!\d)|[^\W\d_]+", label) for label in labels]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == words[0][end] for each in words):
            for each in words:
                del each[end]
    return [" ".join(each) for each in words]


def _both(fixed: Landmarks, moving: Landmarks) -> str:
    return f"{fixed.name} and {moving.name[:1].lower()}{moving.name[1:]}"
