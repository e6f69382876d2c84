"""Write an image's PCANet structural representation, which PSR compares."""

from __future__ import annotations

import argparse

from ..api.training import psr_image
from ..files.image_writing import check_image_format, write_image
from ..files.images import as_image
from ..files.outputs import check_outputs
from .console import print_written
from .options import FILTER_SETTINGS, add_settings, chosen_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", help="A file or a DICOM folder.")
    parser.add_argument("--output", metavar="FILE", required=True, help="A float image, such as a .nrrd.")
    parser.add_argument(
        "--filters", metavar="FILE", help="From `nonrigid train` (default: learned from IMAGE)."
    )
    add_settings(parser, (*FILTER_SETTINGS, "c1", "c2"))


def run(options: argparse.Namespace) -> int:
    settings = chosen_settings(options)
    check_outputs([options.output], [options.image, options.filters])
    image = as_image(options.image)
    check_image_format(options.output, image.grid)
    write_image(psr_image(image, options.filters, **settings), options.output)
    print_written([options.output])
    return 0
