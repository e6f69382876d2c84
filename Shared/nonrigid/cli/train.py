"""Learn PSR's filters from a collection of images."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from ..api.training import train
from ..errors import RegistrationError
from ..files.filters import write_filter_bank
from ..files.image_writing import check_image_format, write_image
from ..files.outputs import check_outputs, write_together
from ..files.paths import existing
from ..images.grid import Grid
from ..images.image import Image
from .console import print_line, print_written, progress_bar
from .options import FILTER_SETTINGS, add_settings, chosen_settings, count

_LIKE_PICTURE = Image(
    np.arange(256, dtype=np.uint8).reshape(16, 16), Grid((16, 16), np.eye(2)[::-1], np.zeros(2))
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", metavar="IMAGE", nargs="+", help="All 2D or all 3D; they are read one at a time."
    )
    parser.add_argument("--output", metavar="FILE", required=True, help="The filters, as .json.")
    parser.add_argument("--output-picture", metavar="FILE", help="The filters as a picture, such as a .png.")
    parser.add_argument(
        "--deformations", type=count, default=0, metavar="N",
        help="Also learn from this many random deformations of each image (default: 0).",
    )  # fmt: skip
    add_settings(parser, FILTER_SETTINGS)


def run(options: argparse.Namespace) -> int:
    settings = chosen_settings(options)
    check_outputs(
        [options.output, options.output_picture], [existing(i, "The training image") for i in options.images]
    )
    if Path(options.output).suffix.lower() != ".json":
        raise RegistrationError(f"The output '{options.output}' is a JSON file: end its name with .json.")
    if options.output_picture:
        check_image_format(options.output_picture, _LIKE_PICTURE.grid, _LIKE_PICTURE)
    with progress_bar() as show:
        bank = train(
            options.images,
            deformations=options.deformations,
            progress=lambda done: show("Training", done / len(options.images)),
            **settings,
        )
    write_together(
        [
            (options.output, lambda path: write_filter_bank(bank, path)),
            (options.output_picture, lambda path: write_image(bank.picture(), path)),
        ]
    )
    print_line("Trained", f"{bank.ndim}D filters on {len(options.images)} image(s)")
    print_written([options.output, options.output_picture])
    return 0
