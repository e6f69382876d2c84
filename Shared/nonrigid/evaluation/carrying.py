"""Images and landmarks taken across a fixed-to-moving transform, in either direction."""

from __future__ import annotations

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..landmarks import Landmarks
from ..transforms.chain import Transform
from ..transforms.resampling import resample


def carry_image(
    image: Image,
    transform: Transform,
    grid: Grid,
    to: str = "fixed",
    interpolation: str = "auto",
    background: float | None = None,
) -> Image:
    """`image` on `grid`, which lies in the "fixed" or the "moving" space. See `resample`."""
    return resample(
        image, transform if _is_to_fixed(to) else transform.inverse(), grid, interpolation, background
    )


def carry_landmarks(landmarks: Landmarks, transform: Transform, to: str = "fixed") -> Landmarks:
    """Points go against images: those of the moving space reach the fixed space through the inverse."""
    mapping = transform.inverse() if _is_to_fixed(to) else transform
    points, placed = landmarks.points.copy(), landmarks.placed
    points[placed, : transform.ndim] = mapping.map_points(landmarks.in_dimension(transform.ndim)[placed])
    return Landmarks(points, landmarks.labels, landmarks.name)


def _is_to_fixed(to: str) -> bool:
    if to not in ("fixed", "moving"):
        raise RegistrationError(f"There is no space {to!r}: use 'fixed' or 'moving'.")
    return to == "fixed"
