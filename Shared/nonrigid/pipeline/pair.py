"""The two prepared images, and how one level's objective is built from them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..errors import RegistrationError
from ..images.edges import gradients, polarity
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..images.pyramid import Pyramid
from ..measures.measure import Measure
from ..measures.psr import PSR
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.resampling import resample
from .block import Block
from .guides import Guides
from .level import Level
from .objective import Model, Objective
from .problem import Problem, Scan
from .sampling import lattice_samples, random_samples
from .schedule import Schedule
from .warped_patches import WarpedPatches

LEAST_SAMPLES = 16


def pyramid_of(scan: Scan, schedule: Schedule) -> Pyramid:
    return Pyramid(scan.image, scan.masks, schedule.finest_blur, scan.name, not schedule.published)


class Pair:
    def __init__(self, problem: Problem, schedule: Schedule, fixed: Pyramid | None = None) -> None:
        self.schedule = schedule
        self.fixed = fixed or pyramid_of(problem.fixed, schedule)
        self.moving = pyramid_of(problem.moving, schedule)
        self.guides = Guides.of(problem, schedule.scale)

    def matched(self, pose: Affine, blur: float) -> tuple[Image, Image]:
        """Both images at this blur, each no sharper across thick slices than the other in this pose."""
        return (
            self.fixed.matched(blur, pose.inverse().moved(self.moving.grid)),
            self.moving.matched(blur, pose.moved(self.fixed.grid)),
        )

    def objective(
        self, model: Model, measure: Measure, level: Level, rng: np.random.Generator
    ) -> tuple[Objective, Callable[[], None] | None]:
        """The level's objective; and, if its samples change between iterations, what redraws them.

        Samples are those that overlap at the level's start. None comes or goes as the transform changes,
        so the cost stays continuous and cannot gain by shrinking the overlap.
        """
        fixed, moving = self.matched(model.outer, level.blur)
        start, domain = model.coefficients(model.start), self.schedule.domain
        patches, channels = None, np.empty((0, *fixed.grid.shape), np.float32)
        if isinstance(measure, PSR):
            patches = WarpedPatches(fixed, moving.grid, model, measure.patch_size)
            filters, moving_channels = measure.learn(
                patches.at(Block.at(domain.random_points(3000, rng))), moving
            )
        else:
            if measure.patch_based:
                moving = resample(
                    moving, Transform.identity(domain.ndim), model.outer.moved(fixed.grid), "linear"
                )
            channels, moving_channels = measure.represent(fixed, moving)

        def accept(block: Block) -> Block:
            mapped = model.outer.map_points(model.basis(block).evaluate(start).T)
            block = block.subset(self.shares(block.points, mapped))
            return patches.filtered(block, filters) if patches else block

        def draw() -> list[Block]:
            if measure.redraws_samples:
                blocks = [
                    random_samples(Interpolator(channels), fixed.grid, domain, level.samples, accept, rng)
                ]
            else:
                blocks = lattice_samples(
                    channels,
                    fixed,
                    domain,
                    level.samples,
                    favour_edges=not self.schedule.published,
                    measure=measure,
                    accept=accept,
                    rng=rng,
                )
            if sum(len(block.points) for block in blocks) < LEAST_SAMPLES:
                raise self.no_overlap()
            return blocks

        objective = Objective(
            model,
            measure,
            Interpolator(moving_channels),
            moving.grid,
            draw(),
            self.guides and self.guides.on(level),
        )
        return objective, (lambda: objective.use(draw())) if measure.redraws_samples else None

    def likeness(self, transform: Transform, blur: float) -> float:
        """How far the images have the same contrast under this transform, from -1 to 1."""
        points = self.schedule.domain.random_points(4000, np.random.default_rng(0))
        mapped, jacobians = transform.linearise(points)
        shared = self.shares(points, mapped)
        fixed, moving = (pyramid.at(blur) for pyramid in (self.fixed, self.moving))
        return polarity(
            gradients(fixed, points[shared]), gradients(moving, mapped[shared], jacobians[shared])
        )

    def shares(self, points: np.ndarray, mapped: np.ndarray) -> np.ndarray:
        """Which points can be compared with where they are mapped to."""
        return self.fixed.covers(points) & self.moving.covers(mapped)

    def coincide(self) -> bool:
        """Whether the images already agree everywhere, so that optimising could only add sampling noise."""
        fixed, moving = (pyramid.at(self.schedule.finest_blur) for pyramid in (self.fixed, self.moving))
        return (
            not self.guides and fixed.grid.matches(moving.grid) and np.array_equal(fixed.array, moving.array)
        )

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
