"""Pairs of landmarks that give the start and pull the transform."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import RegistrationError
from ..transforms.affine import Affine
from .scan import Scan


@dataclass(frozen=True, eq=False)
class Guides:
    fixed: np.ndarray
    moving: np.ndarray

    @classmethod
    def of(cls, fixed: Scan, moving: Scan) -> Guides | None:
        if fixed.guides is None or moving.guides is None:
            return None
        if len(fixed.guides) != len(moving.guides):
            raise RegistrationError(
                f"There are {len(fixed.guides)} fixed and {len(moving.guides)} moving guiding landmarks: "
                "give pairs."
            )
        return cls(fixed.guides, moving.guides)

    @property
    def fix_the_pose(self) -> bool:
        """Whether there are three or more, spread well enough to tell the rotation."""
        spread = np.linalg.svd(self.fixed - self.fixed.mean(axis=0), compute_uv=False)
        return len(self.fixed) >= 3 and bool(spread[self.fixed.shape[1] - 2] > 0.05 * spread[0])

    def rigid_fit(self) -> Affine:
        """The least-squares rigid map, by Kabsch's method."""
        source, target = self.fixed.mean(axis=0), self.moving.mean(axis=0)
        left, _, right = np.linalg.svd((self.moving - target).T @ (self.fixed - source))
        left[:, -1] *= np.sign(np.linalg.det(left @ right))
        return Affine.taking(source, target, left @ right)
