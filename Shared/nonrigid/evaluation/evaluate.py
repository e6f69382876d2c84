"""Every quality measure that the given inputs allow, for any transform."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ..api.result import Result
from ..errors import RegistrationError
from ..files.images import ImageSource, as_image
from ..files.landmarks import PointSource, as_landmarks
from ..files.structures import StructureSource, as_structures
from ..files.transforms import TransformSource, as_transform
from ..images.image import Image
from ..pairs.verdict import Verdict, judge
from ..transforms.chain import Transform
from .deformation import Deformation, measure_deformation
from .overlap import Overlap, measure_overlap, unpaired_segments
from .tre import TRE, tre


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A measure is None, or empty, if its inputs were not given. "Before" is with no transform."""

    transform: Transform
    result: Result | None
    fixed: Image | None
    moving: Image | None
    fixed_mask: Image | None
    verdict: Verdict | None
    deformation: Deformation | None
    tre_before: TRE | None
    tre: TRE | None
    overlap_before: dict[str, Overlap]
    overlap: dict[str, Overlap]
    unpaired_segments: tuple[str, ...] = dataclasses.field(default=(), kw_only=True)

    @property
    def stray_landmarks(self) -> str:
        """A warning if landmarks lie off their image, as those in the wrong coordinates do; else empty."""
        strays = 0
        if self.tre:
            for image, points in ((self.fixed, self.tre.pairs.fixed), (self.moving, self.tre.pairs.moving)):
                if image:
                    strays = max(strays, int((~image.grid.contains(image.grid.to_index(points))).sum()))
        return (
            f"{strays} landmarks lie outside their image: check for RAS or voxel coordinates."
            if strays
            else ""
        )

    def to_dict(self) -> dict[str, Any]:
        """The measures as plain data, ready for JSON."""
        return {
            "verdict": self.verdict and dataclasses.asdict(self.verdict),
            "deformation": self.deformation and dataclasses.asdict(self.deformation),
            "tre_before": self.tre_before and self.tre_before.to_dict(),
            "tre": self.tre and self.tre.to_dict(),
            "stray_landmarks": self.stray_landmarks,
            "overlap_before": {name: dataclasses.asdict(o) for name, o in self.overlap_before.items()},
            "overlap": {name: dataclasses.asdict(o) for name, o in self.overlap.items()},
            "unpaired_segments": list(self.unpaired_segments),
        }


def evaluate(
    transform: Result | TransformSource,
    fixed: ImageSource | None = None,
    moving: ImageSource | None = None,
    *,
    fixed_points: PointSource | None = None,
    moving_points: PointSource | None = None,
    guides: tuple[ArrayLike, ArrayLike] | None = None,
    fixed_labels: StructureSource | None = None,
    moving_labels: StructureSource | None = None,
    fixed_mask: ImageSource | None = None,
    moving_mask: ImageSource | None = None,
    inverse: TransformSource | None = None,
) -> Evaluation:
    """Measure a registration's result, or any transform from fixed to moving points.

    Parameters
    ----------
    fixed, moving
        The fixed image gives the region for the Jacobian, displacement and round trip. Both give a verdict.
    fixed_points, moving_points, guides
        As for `tre`.
    fixed_labels, moving_labels
        For Dice and surface distances: two label maps, paired by value, or two .seg.nrrd files or
        dictionaries of masks, paired by name.
    fixed_mask, moving_mask
        They limit the verdict; the fixed mask limits the deformation's statistics too.
    inverse
        A stored inverse, whose round trip is measured in place of the numerical inverse's.
    """
    result = transform if isinstance(transform, Result) else None
    chain = transform.transform if isinstance(transform, Result) else as_transform(transform)
    for kind, pair in (
        ("landmarks", (fixed_points, moving_points)),
        ("labels", (fixed_labels, moving_labels)),
    ):
        if (pair[0] is None) != (pair[1] is None):
            raise RegistrationError(
                f"Only one image's {kind} were given: give the fixed and the moving ones."
            )
    fixed, moving, fixed_mask, moving_mask = (
        None if source is None else _image(source, f"The {name}", chain)
        for source, name in (
            (fixed, "fixed image"),
            (moving, "moving image"),
            (fixed_mask, "fixed mask"),
            (moving_mask, "moving mask"),
        )
    )
    transforms = Transform.identity(chain.ndim), chain
    errors: list[TRE | None] = [None, None]
    if fixed_points is not None and moving_points is not None:
        points = (
            as_landmarks(fixed_points, "The fixed landmark list", grid=fixed.grid if fixed else None),
            as_landmarks(moving_points, "The moving landmark list", grid=moving.grid if moving else None),
        )
        errors = [tre(*points, transforms[0]), tre(*points, chain, guides=guides)]
    overlaps: list[dict[str, Overlap]] = [{}, {}]
    unpaired: tuple[str, ...] = ()
    if fixed_labels is not None and moving_labels is not None:
        structures = as_structures(fixed_labels, moving_labels, chain.ndim)
        unpaired = unpaired_segments(*structures)
        overlaps = [measure_overlap(*structures, each) for each in transforms]
    verdict = result.verdict if result else None
    if verdict is None and fixed and moving:
        verdict = judge(fixed, moving, chain, fixed_mask, moving_mask)
    grid = fixed.grid if fixed else result.fixed_grid if result else None
    stored = None if inverse is None else as_transform(inverse, "The inverse transform")
    deformation = measure_deformation(chain, grid, fixed_mask, stored) if grid else None
    return Evaluation(
        chain,
        result,
        fixed,
        moving,
        fixed_mask,
        verdict,
        deformation,
        errors[0],
        errors[1],
        overlaps[0],
        overlaps[1],
        unpaired_segments=unpaired,
    )


def _image(source: ImageSource, name: str, transform: Transform) -> Image:
    image = as_image(source, name)
    if image.grid.ndim != transform.ndim:
        raise RegistrationError(
            f"{name} is {image.grid.ndim}D and the transform {transform.ndim}D: use inputs of one dimension."
        )
    return image
