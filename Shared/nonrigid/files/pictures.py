"""PNG, JPEG and BMP pictures."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..images.grid import Grid
from ..images.image import Image
from ..transforms.pixel_values import is_label_map
from .image_file import ImageFile
from .itk import frame_grid, from_sitk, read_voxels
from .paths import library, reading

LOSSY_SUFFIXES = (".jpg", ".jpeg")
PICTURE_SUFFIXES = (".png", ".bmp", *LOSSY_SUFFIXES)
_PALETTE, _GREY_WITH_ALPHA = b"\x03", b"\x04"  # a PNG's colour types


def pixel_grid(shape: tuple[int, ...]) -> Grid:
    return Grid(shape, np.eye(len(shape))[::-1], np.zeros(len(shape)))


def picture_grid(header: sitk.ImageFileReader) -> Grid:
    """Dots per inch size a print, not its subject. Only PNG has a field for the subject's scale."""
    grid = frame_grid(header)
    return grid if header.GetFileName().lower().endswith(".png") else pixel_grid(grid.shape)


def read_picture(header: sitk.ImageFileReader, name: str) -> ImageFile:
    path, grid = Path(header.GetFileName()), picture_grid(header)
    colours = from_sitk(read_voxels(header, name), grid)
    if _colour_type(path) != _PALETTE:
        return colours
    with reading(name), library("PIL.Image", name, "pillow").open(path) as picture:
        picture.apply_transparency()
        mode = picture.palette.mode
        palette = np.array(picture.getpalette(mode), np.uint8).reshape(-1, len(mode))
        return with_palette(ImageFile([Image(np.asarray(picture), grid)]), palette)


def read_grey_with_alpha(path: Path, name: str) -> ImageFile | None:
    """As colours with alpha, if it is that kind of PNG, which SimpleITK cannot open."""
    if _colour_type(path) != _GREY_WITH_ALPHA:
        return None
    with reading(name), library("PIL.Image", name, "pillow").open(path) as picture:
        colours = np.asarray(picture.convert("RGBA"))
    return ImageFile([Image(colours, pixel_grid(colours.shape[:2]))])


def with_palette(file: ImageFile, palette: np.ndarray) -> ImageFile:
    """A palette's numbers are labels, unless they are the shades of a grey scan."""
    scan = (palette[:, :3] == palette[:, :1]).all() and not all(map(is_label_map, file.images))
    indexed = ImageFile(file.images, file.index, palette=palette, labelled=not scan)
    return indexed.in_colour() if scan else indexed


def write_picture(image: Image, path: Path, palette: np.ndarray | None = None) -> None:
    picture = library("PIL.Image", f"The output '{path.name}'", "pillow").fromarray(image.array)
    if palette is not None:
        picture.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    content = io.BytesIO()  # to a file, Pillow passes over a last block that does not fit
    picture.save(content, "PNG" if path.suffix.lower() == ".png" else "JPEG", quality=95)
    path.write_bytes(content.getvalue())


def _colour_type(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(26)
    return start[25:] if start.startswith(b"\x89PNG") else b""
