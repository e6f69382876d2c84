"""The two prepared images. Stages only read them."""

from __future__ import annotations

import numpy as np

from ..errors import RegistrationError
from ..images.edges import gradients, polarity
from ..images.image import Image
from ..images.pyramid import Pyramid
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from .problem import Problem


class Pair:
    def __init__(
        self, problem: Problem, sigma: float, equalise: bool = True, like: Pair | None = None
    ) -> None:
        """`sigma` is the least smoothing needed. `like` has the same fixed image, and lends its pyramid."""
        self.problem, self.sigma, self.domain, self.scale = problem, sigma, problem.domain, problem.scale
        fixed, moving = problem.fixed, problem.moving
        lent: Pyramid | None = like.fixed if like and like.sigma == sigma else None
        self.fixed: Pyramid = lent or Pyramid(fixed.image, fixed.masks, sigma, fixed.name, equalise)
        self.moving = Pyramid(moving.image, moving.masks, sigma, moving.name, equalise)

    def matched(self, pose: Affine, sigma: float) -> tuple[Image, Image]:
        """Both images at this sigma, each no sharper across thick slices than the other in this pose."""
        return (
            self.fixed.matched(sigma, pose.inverse().moved(self.moving.grid)),
            self.moving.matched(sigma, pose.moved(self.fixed.grid)),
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
        if self.fixed.masks or self.moving.masks:
            return RegistrationError(
                "The masks do not overlap, or lie off their images: mark the same anatomy in both images, "
                "or leave a mask out."
            )
        return RegistrationError(
            "The fixed and moving images do not overlap: turn on the search and the rigid stage, give an "
            "initial transform, and check that both are in the same units."
        )
