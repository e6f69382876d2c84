"""Small files, made without the product, whose values tell where they lie."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from nonrigid.files.images import as_image, read_grid

SLOPES = np.array([3, 5, 7])


def ramp(shape, matrix, origin=(0, 0, 0)):
    """Voxels (z, y, x) that rise with their LPS positions, which are `matrix @ (x, y, z) + origin`."""
    points = np.indices(shape).T.swapaxes(0, 2)[..., ::-1] @ np.transpose(matrix) + origin
    return np.rint(2000 + points @ SLOPES).astype(np.uint16)


def assert_is_ramp(path, shape, scale=1):
    image = as_image(path)
    assert image.array.shape == shape
    assert np.abs(image.array / scale - (2000 + image.grid.points() @ SLOPES)).max() < 0.51
    assert read_grid(path).matches(image.grid)


def save_nrrd(path, array, *fields):
    kind = {"float32": "float", "float64": "double"}.get(array.dtype.name, array.dtype.name)
    sizes = " ".join(map(str, array.shape[::-1]))
    header = f"NRRD0005\ntype: {kind}\ndimension: {array.ndim}\nsizes: {sizes}\nendian: little\nencoding: raw"
    Path(path).write_bytes("\n".join([header, *fields, "", ""]).encode() + array.tobytes())
    return path


def save(path, array, **keywords):
    sitk.WriteImage(sitk.GetImageFromArray(array, **keywords), path)
    return path


def pixels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def shift(*offset, path="shift.tfm"):
    sitk.WriteTransform(sitk.TranslationTransform(len(offset), offset), path)
    return path
