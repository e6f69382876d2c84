"""The structures drawn on a pair of images: label maps, or named segments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import RegistrationError
from ..images.image import Image
from .image_file import ImageFile
from .images import ImageSource, as_image, as_one_frame, titled
from .segments import named_masks

# A label map, or a mask for each named segment; segments may overlap and have grids of their own.
type Structures = Image | Mapping[str, Image]
type StructureSource = ImageSource | Mapping[str, ImageSource]


def as_structures(
    fixed: StructureSource, moving: StructureSource, ndim: int | None = None, kind: str = "label map"
) -> tuple[Structures, Structures]:
    """Masks by name if both sides name their segments, and else two label maps."""
    sources = {f"The fixed {kind}": fixed, f"The moving {kind}": moving}
    names = [titled(source, name) for name, source in sources.items()]
    sides = [_read(source, name) for name, source in sources.items()]
    masks = [named_masks(s, name) if isinstance(s, ImageFile) else s for s, name in zip(sides, names)]
    first, second = masks if all(masks) else map(_label_map, sides, names)
    for structures, name in zip((first, second), names):
        _check_dimension(structures, name, ndim)
    check_structures(first, second, *names)
    return first, second


def as_structure_set(source: StructureSource, name: str, ndim: int) -> Structures:
    """The structures of one image."""
    name, side = titled(source, name), _read(source, name)
    structures = (named_masks(side, name) if isinstance(side, ImageFile) else side) or _label_map(side, name)
    _check_dimension(structures, name, ndim)
    if isinstance(structures, Image):
        check_labels(structures, name)
    return structures


def selected(structures: Structures, names: Sequence[str], owner: str) -> Structures:
    """Only the structures of these names or label values."""
    if isinstance(structures, Image):
        values = {str(int(value)): value for value in np.unique(structures.array) if value}
        present = list(values)
    else:
        present = [name for name, mask in structures.items() if mask.array.any()]
    if absent := [name for name in names if name not in present]:
        listed = ", ".join(present[:20]) + " and so on" * (len(present) > 20)
        raise RegistrationError(f"{owner} has no structure '{absent[0]}': choose from {listed}.")
    if isinstance(structures, Image):
        kept = np.isin(structures.array, [values[name] for name in names])
        return Image(structures.array * kept, structures.grid)
    return {name: structures[name] for name in names}


def _check_dimension(structures: Structures, name: str, ndim: int | None) -> None:
    for image in [structures] if isinstance(structures, Image) else structures.values():
        if ndim not in (None, image.grid.ndim):
            raise RegistrationError(
                f"{name} is {image.grid.ndim}D and other inputs are {ndim}D: use inputs of one dimension."
            )


def check_structures(
    fixed: Structures,
    moving: Structures,
    fixed_name: str = "The fixed label map",
    moving_name: str = "The moving label map",
) -> None:
    if isinstance(fixed, Image) and isinstance(moving, Image):
        check_labels(fixed, fixed_name)
        check_labels(moving, moving_name)
    elif isinstance(fixed, Image) or isinstance(moving, Image) or not fixed.keys() & moving.keys():
        raise RegistrationError("The fixed and moving segments share no name: give partners the same name.")


def check_labels(image: Image, name: str) -> None:
    array = image.array
    if image.is_vector or (array.dtype.kind not in "biu" and not np.array_equal(array, np.round(array))):
        raise RegistrationError(
            f"{name} holds colours or fractions: give one whole number for each structure."
        )
    if not array.any():
        raise RegistrationError(
            f"{name} is empty: mark the structures in it, the same ones if it has a partner."
        )


def _read(source: StructureSource, name: str) -> ImageFile | dict[str, Image]:
    if isinstance(source, Mapping):
        return {title: as_image(mask, f"{name}'s segment '{title}'") for title, mask in source.items()}
    return as_one_frame(source, name)


def _label_map(side: ImageFile | dict[str, Image], name: str) -> Structures:
    if not isinstance(side, ImageFile):
        return side
    if len(side.images) > 1:
        raise RegistrationError(
            f"{name} has overlapping segments, which only names can pair: give two .seg.nrrd files."
        )
    return side.images[0]
