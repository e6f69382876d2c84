"""Images and landmarks taken across a fixed-to-moving transform, in either direction."""

from __future__ import annotations

import numpy as np

from ..errors import RegistrationError
from ..files.image_file import ImageFile
from ..images.grid import Grid
from ..landmarks import Landmarks
from ..transforms.chain import Transform
from ..transforms.field import DisplacementField


def carry_image(
    file: ImageFile,
    transform: Transform,
    grid: Grid,
    to: str = "fixed",
    interpolation: str = "auto",
    background: float | None = None,
) -> ImageFile:
    """The file's images on `grid`, which lies in the "fixed" or the "moving" space. See `resample`."""
    mapping = transform if _is_to_fixed(to) else transform.inverse()
    return file.resampled(mapping, grid, interpolation, background)


def carry_landmarks(landmarks: Landmarks, transform: Transform, to: str = "fixed") -> Landmarks:
    """Points go against images: those of the moving space reach the fixed space through the inverse."""
    mapping = transform.inverse() if _is_to_fixed(to) else transform
    points, placed = landmarks.points.copy(), landmarks.placed
    given = landmarks.in_dimension(transform.ndim)[placed]
    points[placed, : transform.ndim] = map_landmarks(mapping, given, landmarks.name)
    return Landmarks(points, landmarks.labels, landmarks.name)


def map_landmarks(transform: Transform, points: np.ndarray, name: str) -> np.ndarray:
    """`transform.map_points`, which refuses to leave a point behind for lying outside a field."""
    for step in transform.steps:
        if isinstance(step, DisplacementField) and (count := step.abandons(points).sum()):
            raise RegistrationError(
                f"{name} has {count} of its points outside the displacement field: check their coordinates, "
                "or give a transform that covers them."
            )
        points = step.map_points(points)
    return points


def _is_to_fixed(to: str) -> bool:
    if to not in ("fixed", "moving"):
        raise RegistrationError(f"There is no space {to!r}: use 'fixed' or 'moving'.")
    return to == "fixed"
