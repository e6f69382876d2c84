"""The two prepared images. Stages only read them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from math import hypot
from typing import Any, cast

import numpy as np

from ..errors import RegistrationError
from ..images.edges import gradients, polarity
from ..images.image import Image
from ..images.pyramid import Pyramid
from ..images.sharpness import evening_blurs
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from .problem import Problem
from .scan import Scan


class Pair:
    def __init__(
        self, problem: Problem, sigma: float, equalise: bool = True, like: Pair | None = None
    ) -> None:
        """`sigma` is the least smoothing needed. `like` has the same fixed image, and lends its pyramid."""
        self.problem, self.sigma, self.domain, self.scale = problem, sigma, problem.domain, problem.scale

        def pyramid(scan: Scan) -> Pyramid:
            return Pyramid(
                scan.image, scan.mask, scan.field.mask if scan.field else None, sigma, scan.name, equalise
            )

        lends = like and like.sigma == sigma and like.fixed.grid.matches(problem.fixed.image.grid)
        self.fixed: Pyramid = like.fixed if like and lends else pyramid(problem.fixed)
        self.moving = pyramid(problem.moving)
        #: In millimetres, for the fixed and the moving image.
        self.blurs = evening_blurs(self.fixed, self.moving, sigma) if equalise else [0.0, 0.0]
        self.further = [Pair(channel, sigma, equalise) for channel in problem.further]
        self._figures: dict[Hashable, Any] = {}

    @property
    def channels(self) -> list[Pair]:
        return [self, *self.further]

    def remembered[Figure](self, key: Hashable, measure: Callable[[], Figure]) -> Figure:
        """What `measure` gave when first asked for under this key."""
        if key not in self._figures:
            self._figures[key] = measure()
        return cast(Figure, self._figures[key])

    def matched(self, pose: Affine, sigma: float) -> tuple[Image, Image]:
        """Both images at this sigma, each no sharper across thick slices than the other in this pose."""
        return (
            self.fixed.matched(hypot(sigma, self.blurs[0]), pose.inverse().moved(self.moving.grid)),
            self.moving.matched(hypot(sigma, self.blurs[1]), pose.moved(self.fixed.grid)),
        )

    def polarity(self, transform: Transform, sigma: float) -> float:
        """How far the images have the same contrast under this transform, from -1 to 1."""
        points = self.domain.random_points(4000, np.random.default_rng(0))
        mapped, jacobians = transform.linearise(points)
        shared = self.shares(points, mapped)
        fixed, moving = (pyramid.at(sigma) for pyramid in (self.fixed, self.moving))
        return polarity(
            gradients(fixed, points[shared]), gradients(moving, mapped[shared], jacobians[shared])
        )

    def shares(self, points: np.ndarray, mapped: np.ndarray) -> np.ndarray:
        """Which points can be compared with where they are mapped to."""
        return self.fixed.covers(points) & self.moving.covers(mapped)

    def coincide(self) -> bool:
        """Whether the images already agree everywhere, so that optimising could only add sampling noise."""
        fixed, moving = (pyramid.at(self.sigma) for pyramid in (self.fixed, self.moving))
        return fixed.grid.matches(moving.grid) and np.array_equal(fixed.array, moving.array)

    def no_overlap(self) -> RegistrationError:
        if self.problem.fixed.mask or self.problem.moving.mask:
            return RegistrationError(
                "The masks do not overlap, or lie off their images: mark the same anatomy in both images, "
                "or leave a mask out."
            )
        return RegistrationError(
            "The fixed and moving images do not overlap: turn on the search and the rigid stage, give an "
            "initial transform, and check that both are in the same units."
        )
