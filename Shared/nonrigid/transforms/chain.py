"""The one transform type: a chain of steps."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from .affine import Affine
from .field import DisplacementField
from .spline import Spline
from .step import Inverse, Mapping, Step
from .stored_inverse import stored_inverse


class Transform(Step):
    """Maps fixed points to moving points, in LPS millimetres, by applying `steps` first to last.

    Nested chains are flattened and neighbouring affine steps are merged.
    """

    def __init__(self, first: Step, *rest: Step) -> None:
        steps: list[Step] = []
        for part in (first, *rest):
            if part.ndim != first.ndim:
                raise RegistrationError("A 2D and a 3D transform cannot be chained: use one dimension.")
            for step in part.steps if isinstance(part, Transform) else [part]:
                if steps and isinstance(steps[-1], Affine) and isinstance(step, Affine):
                    steps[-1] = steps[-1].then(step)
                else:
                    steps.append(step)
        self.steps: tuple[Step, ...] = tuple(steps)

    @classmethod
    def identity(cls, ndim: int) -> Transform:
        return cls(Affine.identity(ndim))

    @classmethod
    def from_sitk(cls, transform: sitk.Transform) -> Transform:
        transform, ndim = transform.Downcast(), transform.GetDimension()
        if isinstance(transform, sitk.CompositeTransform):
            parts = [transform.GetNthTransform(k) for k in range(transform.GetNumberOfTransforms())]
            return cls(*map(cls.from_sitk, parts[::-1])) if parts else cls.identity(ndim)
        if isinstance(transform, sitk.BSplineTransform) and transform.GetOrder() == 3:
            images = [Image.from_sitk(image) for image in transform.GetCoefficientImages()]
            return cls(Spline(np.stack([image.array for image in images]), images[0].grid))
        if isinstance(transform, sitk.DisplacementFieldTransform):
            field = Image.from_sitk(transform.GetDisplacementField())
            return cls(DisplacementField(field.array.copy(), field.grid))
        mapping = Mapping(
            lambda x: np.reshape([transform.TransformPoint(p) for p in x.tolist()], x.shape), ndim
        )
        if not transform.IsLinear():
            return cls(mapping)
        offset = mapping.map_points(np.zeros((1, ndim)))[0]
        return cls(Affine((mapping.map_points(np.eye(ndim)) - offset).T, offset))

    @property
    def ndim(self) -> int:
        return self.steps[0].ndim

    @property
    def linear(self) -> Affine | None:
        """The whole transform as one affine map, or None if it deforms."""
        return self.steps[0] if len(self.steps) == 1 and isinstance(self.steps[0], Affine) else None

    def then(self, other: Step) -> Transform:
        """This transform followed by `other`."""
        return Transform(self, other)

    def then_index_of(self, grid: Grid) -> Transform:
        """This transform, giving continuous indices of `grid` in place of world points."""
        return self.then(Affine(grid.axes, grid.origin).inverse())

    def map_points(self, points: ArrayLike) -> np.ndarray:
        """Map (n, ndim) points."""
        mapped = np.asarray(points, float)
        if mapped.ndim != 2 or mapped.shape[1] != self.ndim or not np.isfinite(mapped).all():
            raise RegistrationError(
                f"The points have shape {mapped.shape}: give finite coordinates of shape (n, {self.ndim})."
            )
        for step in self.steps:
            mapped = step.map_points(mapped)
        return mapped

    def map_grid(self, grid: Grid) -> np.ndarray:
        steps = list(self.steps)
        if isinstance(steps[0], Affine):
            grid = steps[0].moved(grid)
            del steps[0]
        mapped = steps.pop(0).map_grid(grid) if steps else grid.points()
        for step in steps:
            mapped = step.map_points(mapped.reshape(-1, self.ndim)).reshape(mapped.shape)
        return mapped

    def linearise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, jacobians = self.steps[0].linearise(points)
        for step in self.steps[1:]:
            points, own = step.linearise(points)
            jacobians = own @ jacobians
        return points, jacobians

    def inverse(self) -> Transform:
        """The map from moving points to fixed points."""
        return Transform(*[step.inverse() for step in self.steps[::-1]])

    def as_field(self, grid: Grid) -> DisplacementField:
        """The whole chain as displacement vectors on `grid`."""
        return DisplacementField.sampled(self, grid)

    def explicit(self) -> Transform:
        """With inverses as steps that can be stored, which together take twice the room of what they undo.

        A coarse spline gains more from a finer grid than a fine one loses, so it gets more than its share.
        """
        undone = [step.forward for step in self.steps if isinstance(step, Inverse)]
        sizes = np.array([step.grid.size for step in undone if isinstance(step, Spline)])
        steps: list[Step] = []
        drift: list[Step] = []  # there and back through the splines just undone
        for step in self.steps:
            if isinstance(step, Inverse) and isinstance(spline := step.forward, Spline):
                points = spline.grid.size + sizes.sum() * np.sqrt(spline.grid.size) / np.sqrt(sizes).sum()
                steps.append(stored_inverse(spline, points, Transform(Affine.identity(self.ndim), *drift)))
                drift = [spline, *drift, steps[-1]]
            else:
                steps.append(step.forward.explicit_inverse() if isinstance(step, Inverse) else step)
                drift = []
        return Transform(*steps)

    def to_sitk(self) -> sitk.Transform:
        parts = [step.to_sitk() for step in self.explicit().steps[::-1]]  # ITK applies the last one first
        return parts[0] if len(parts) == 1 else sitk.CompositeTransform(parts)
