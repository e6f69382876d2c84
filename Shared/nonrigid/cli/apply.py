"""Carry an image, a label map or a point file across a transform, in either direction."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..errors import RegistrationError
from ..evaluation.carrying import carry_image, carry_landmarks
from ..files.image_writing import check_image_format, write_image
from ..files.images import as_image_file, read_grid
from ..files.landmarks import LANDMARK_SUFFIXES, as_landmarks, check_landmark_format, write_landmarks
from ..files.outputs import check_outputs
from ..files.transforms import as_transform
from .console import print_written
from .options import add_chain, add_coordinates, add_interpolation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="INPUT", help="An image, 4D image, label map, .seg.nrrd or point file."
    )
    add_chain(parser, "--transform", "The fixed-to-moving transform.", required=True)
    parser.add_argument("--output", metavar="FILE", required=True, help="Its ending gives the format.")
    parser.add_argument(
        "--to", choices=("fixed", "moving"), default="fixed",
        help="The space to carry INPUT to, from the other one (default: fixed).",
    )  # fmt: skip
    parser.add_argument(
        "--reference", metavar="IMAGE", help="For an image: the image whose grid the output takes."
    )
    add_interpolation(parser)
    add_coordinates(parser)
    parser.add_argument(
        "--indices-of", metavar="IMAGE", help="For points that are voxel indices: their image."
    )


def run(options: argparse.Namespace) -> int:
    check_outputs(
        [options.output], [options.input, *options.transform, options.reference, options.indices_of]
    )
    transform = as_transform(options.transform)
    if {Path(path).suffix.lower() for path in (options.input, options.output)} & set(LANDMARK_SUFFIXES):
        check_landmark_format(options.output)
        indexed = read_grid(options.indices_of) if options.indices_of else None
        landmarks = as_landmarks(options.input, "The point file", options.coordinates, indexed)
        write_landmarks(carry_landmarks(landmarks, transform, options.to), options.output)
    else:
        if options.reference is None:
            raise RegistrationError(
                f"The output image needs a grid: give the {options.to} image as --reference."
            )
        grid, image = read_grid(options.reference, "The reference image"), as_image_file(options.input)
        check_image_format(options.output, grid, image)
        carried = carry_image(image, transform, grid, options.to, options.interpolation, options.background)
        write_image(carried, options.output)
    print_written([options.output])
    return 0
