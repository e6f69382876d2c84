"""Every quality measure that the given inputs allow, for any transform."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..api.result import Result
from ..api.uncertainty import uncertainty as estimate_uncertainty
from ..api.verdicts import judge
from ..errors import Cancelled, RegistrationError
from ..files.images import ImageSource, as_image, titled
from ..files.landmarks import PointSource, as_landmarks
from ..files.structures import Structures, StructureSource, as_structures
from ..files.transforms import TransformSource, as_transform
from ..images.image import Image
from ..pairs.verdict import Verdict
from ..tolerances import TG_132, Tolerances
from ..transforms.chain import Transform
from .coverage import Coverage
from .deformation import Deformation, SampledTransform, measure_deformation
from .overlap import Overlap, unpaired_segments
from .structures import Structure, measure_structures
from .tre import TRE, tre


class NoUncertainty(RegistrationError):
    """The inputs are sound, but the second registration failed."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A measure is None, or empty, if its inputs were not given. "Before" is with no transform."""

    transform: Transform
    result: Result | None
    fixed: Image | None
    moving: Image | None
    fixed_mask: Image | None
    moving_mask: Image | None
    verdict: Verdict | None
    deformation: Deformation | None
    tre_before: TRE | None
    tre: TRE | None
    sampled: SampledTransform | None
    uncertainty: Image | None
    guiding: tuple[str, ...]
    structures: dict[str, Structure]
    unpaired_segments: tuple[str, ...]

    @property
    def overlap(self) -> dict[str, Overlap]:
        return {name: each.after.overlap for name, each in self.structures.items()}

    @property
    def overlap_before(self) -> dict[str, Overlap]:
        return {name: each.before.overlap for name, each in self.structures.items()}

    @property
    def unmeasured_guides(self) -> str:
        """A remark if a guiding structure's name is none of those measured, as when misspelt; else empty."""
        names = ", ".join(name for name in self.guiding if name not in self.structures)
        if not (names and self.structures):
            return ""
        return f"Guided by {names}, not measured here. If renamed, its Dice is not independent."

    def with_structures(
        self, fixed: Structures, moving: Structures, placement: Transform | None = None
    ) -> Evaluation:
        """With these structures measured. `placement` takes the moving ones to the moving image's space."""
        coverage = Coverage.of((self.fixed, self.moving), (self.fixed_mask, self.moving_mask))
        structures = measure_structures(
            fixed, moving, self.transform, placement, self.sampled, self.uncertainty, self.guiding, coverage
        )
        return dataclasses.replace(
            self, structures=structures, unpaired_segments=unpaired_segments(fixed, moving)
        )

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

    def to_dict(self, tolerances: Tolerances = TG_132) -> dict[str, Any]:
        """The measures as plain data, ready for JSON."""
        return {
            "verdict": self.verdict and dataclasses.asdict(self.verdict),
            "deformation": self.deformation and dataclasses.asdict(self.deformation),
            "tre_before": self.tre_before and self.tre_before.to_dict(),
            "tre": self.tre and self.tre.to_dict(),
            "stray_landmarks": self.stray_landmarks,
            "overlap_before": {name: dataclasses.asdict(o) for name, o in self.overlap_before.items()},
            "overlap": {name: dataclasses.asdict(o) for name, o in self.overlap.items()},
            "structures": {name: each.to_dict(tolerances) for name, each in self.structures.items()},
            "guiding": list(self.guiding),
            "tolerances": dataclasses.asdict(tolerances),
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
    uncertainty: ImageSource | bool | None = None,
    guiding: Iterable[str | int] = (),
) -> Evaluation:
    """Measure a registration's result, or any transform from fixed to moving points.

    Parameters
    ----------
    fixed, moving
        The fixed image gives the region for the Jacobian and the displacement. Both give a verdict.
        Structures are measured only where the given images show them.
    fixed_points, moving_points, guides
        As for `tre`.
    fixed_labels, moving_labels
        For the measures of each structure: two label maps, paired by value, or two .seg.nrrd files or
        dictionaries of masks, paired by name.
    fixed_mask, moving_mask
        They limit the verdict and the structures; the fixed mask limits the deformation's statistics too.
    inverse
        A moving-to-fixed transform, checked in place of the numerical inverse. If it comes from
        registering the images the other way round, its error is the inverse consistency.
    uncertainty
        The expected error in millimetres, as an image in the fixed image's space. True computes it,
        which takes a second registration.
    guiding
        The names, or label values, of structures that guided the registration. Their Dice and surface
        distances are marked as not independent. A result names its own.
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
    expected = (
        None
        if uncertainty is None or isinstance(uncertainty, bool)
        else _uncertainty(uncertainty, chain, fixed)
    )
    structures = None
    if fixed_labels is not None and moving_labels is not None:
        structures = as_structures(fixed_labels, moving_labels, chain.ndim)
    errors: list[TRE | None] = [None, None]
    if fixed_points is not None and moving_points is not None:
        points = (
            as_landmarks(fixed_points, "The fixed landmark list", grid=fixed.grid if fixed else None),
            as_landmarks(moving_points, "The moving landmark list", grid=moving.grid if moving else None),
        )
        errors = [tre(*points, Transform.identity(chain.ndim)), tre(*points, chain, guides=guides)]
    verdict = result.verdict if result else None
    if verdict is None and fixed and moving:
        verdict = judge(fixed, moving, chain, fixed_mask, moving_mask)
    grid = fixed.grid if fixed else result.fixed_grid if result else None
    stored = None if inverse is None else as_transform(inverse, "The inverse transform")
    if uncertainty is True:
        expected = _estimated(result or chain, fixed, moving, fixed_mask=fixed_mask, moving_mask=moving_mask)
    named = map(str, [guiding] if isinstance(guiding, str | int) else guiding)
    sampled = SampledTransform.of(chain, grid) if grid else None
    evaluation = Evaluation(
        chain,
        result,
        fixed,
        moving,
        fixed_mask,
        moving_mask,
        verdict,
        deformation=measure_deformation(sampled, fixed_mask, stored) if sampled else None,
        tre_before=errors[0],
        tre=errors[1],
        sampled=sampled,
        uncertainty=expected,
        guiding=tuple(dict.fromkeys([*(result.guiding_structures if result else ()), *named])),
        structures={},
        unpaired_segments=(),
    )
    return evaluation.with_structures(*structures) if structures else evaluation


def _estimated(subject: Result | Transform, fixed: Image | None, moving: Image | None, **masks: Any) -> Image:
    if isinstance(subject, Result):
        find: Callable[[], sitk.Image] = subject.uncertainty
    elif fixed and moving:
        find = partial(estimate_uncertainty, subject, fixed, moving, **masks)
    else:
        raise RegistrationError(
            "The uncertainty is found from both images: give the fixed and the moving one."
        )
    try:
        return Image.from_sitk(find())
    except Cancelled:
        raise
    except RegistrationError as error:
        raise NoUncertainty(
            "The uncertainty cannot be found: check that the transform makes the images overlap. "
            f"Registering them the other way round gave: {error}"
        ) from error


def _uncertainty(source: ImageSource, transform: Transform, fixed: Image | None) -> Image:
    image, name = _image(source, "The uncertainty", transform), titled(source, "The uncertainty")
    if (
        image.is_vector
        or image.array.dtype.kind == "c"
        or not 0 <= image.array.min() <= image.array.max() < inf
    ):
        raise RegistrationError(
            f"{name} holds vectors, or negative or missing values: give each voxel's expected error in mm."
        )
    if fixed and not image.grid.contains(image.grid.to_index(fixed.grid.centre)):
        raise RegistrationError(f"{name} lies off the fixed image: give it on the fixed image's grid.")
    return image


def _image(source: ImageSource, name: str, transform: Transform) -> Image:
    image = as_image(source, name)
    if image.grid.ndim != transform.ndim:
        raise RegistrationError(
            f"{name} is {image.grid.ndim}D and the transform {transform.ndim}D: use inputs of one dimension."
        )
    return image
