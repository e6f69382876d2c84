"""Measure the target registration error between two landmark files."""

from __future__ import annotations

import argparse
import json

from ..evaluation.tre import tre
from ..files.images import read_grid
from .console import print_left_out, print_line
from .inputs import given_paths, read_guides, read_point_lists
from .options import add_chain, add_coordinates, add_json, add_pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "fixed_points", metavar="FIXED_POINTS", help=".mrk.json, .fcsv, CSV, TSV or elastix points."
    )
    parser.add_argument("moving_points", metavar="MOVING_POINTS", help="The same points in the moving image.")
    add_chain(parser, "--transform", "A fixed-to-moving transform (default: none).")
    add_coordinates(parser)
    for role in ("fixed", "moving"):
        parser.add_argument(
            f"--{role}", metavar="IMAGE", help=f"The {role} image, if its points are voxel indices."
        )
    add_pair(parser, "guides", "The {} landmarks that guided the registration, if any did.")
    add_json(parser)


def run(options: argparse.Namespace) -> int:
    paths = given_paths(vars(options))
    fixed, moving = (
        read_grid(paths[role], f"The {role} image") if role in paths else None for role in ("fixed", "moving")
    )
    points = read_point_lists(paths, "points", options.coordinates, (fixed, moving))
    assert points
    error = tre(*points, options.transform, guides=read_guides(paths, options.coordinates, (fixed, moving)))
    if options.json:
        print(json.dumps(error.to_dict(), indent=2))
    else:
        print_line("TRE", error)
        print_line("Worst", error.labels[error.distances.argmax()])
        print_left_out(error.pairs.left_out)
    return 0
