"""Time the files, measures, report and commands on a small and a large input.

    python Testing/tools/timings.py DATA_FOLDER [--case slice brain thorax]

Each case is a public image and a copy of it under a known warp. Python figures are the best of up to three
calls; command figures are one run of a fresh process, with its peak resident memory (Linux).
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import nonrigid
from nonrigid.evaluation.carrying import carry_image
from nonrigid.evaluation.deformation import jacobian_map
from nonrigid.files.image_writing import write_image
from nonrigid.files.images import as_image, as_image_file
from nonrigid.files.landmarks import write_landmarks
from nonrigid.files.transforms import write_field, write_transform
from nonrigid.images.filtering import blurred
from nonrigid.images.intensity import scalar
from nonrigid.landmarks import Landmarks
from nonrigid.transforms.spline import Spline

CASES = {"slice": "brainweb_2d/BrainT1Slice.png", "brain": "brainweb/t1.nii.gz", "thorax": "popi/ct.nii.gz"}
REGISTER = "register fixed.nrrd moving.nrrd --output-transform t.h5"
EVALUATE = "evaluate t.h5 --fixed fixed.nrrd --moving moving.nrrd"
APPLY = "apply moving.nrrd --transform t.h5 --reference fixed.nrrd"
COMMANDS = {
    "--version": "--version",
    "register": REGISTER,
    "register, volume and report": f"{REGISTER} --output-volume v.nrrd --report r.html",
    "register psr, volume": f"{REGISTER} --method psr --output-volume v.nrrd",
    "tre": "tre fixed.csv moving.csv --transform t.h5",
    "evaluate, report": f"{EVALUATE} --report r.html",
    "evaluate, labels": "evaluate t.h5 --fixed-labels fixed_labels.nrrd --moving-labels moving_labels.nrrd",
    "evaluate, inverse": "evaluate t.h5 --output-inverse i.h5",
    "evaluate, field": "evaluate t.h5 --fixed fixed.nrrd --output-field f.nrrd",
    "evaluate a field": "evaluate f.nrrd --fixed fixed.nrrd",
    "apply to fixed": f"{APPLY} --output v.nrrd",
    "apply to moving": f"{APPLY} --to moving --output v.nrrd",
    "apply, .nii.gz": f"{APPLY} --output v.nii.gz",
    "train": "train fixed.nrrd moving.nrrd --output filters.json",
    "represent": "represent fixed.nrrd --output v.nrrd",
}
# A child inherits its parent's peak memory, so a small process in between starts and measures the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "nonrigid", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def timed(title, function):
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 1:
        start = time.perf_counter()
        value = function()
        seconds.append(time.perf_counter() - start)
    print(f"  Python   {title:<30}{min(seconds):7.2f} s", flush=True)
    return value


def save_pair(image):
    """The image and its warped copy, with landmarks and three bands of intensity as labels."""
    grid, random = image.grid, np.random.default_rng(0)
    controls = grid.respaced(grid.extent.max() / 6)
    coefficients = random.normal(0, grid.extent.max() / 60, (grid.ndim, *controls.shape))
    warp = nonrigid.Transform(Spline(coefficients, controls).tapered())
    smooth = blurred(scalar(image), 3.0, convert=np.float32).array
    labels = nonrigid.Image(np.digitize(smooth, np.quantile(smooth, [0.5, 0.7, 0.9])).astype(np.uint8), grid)
    points = grid.to_world(random.uniform(0.3, 0.7, (100, grid.ndim)) * grid.shape)
    for suffix, source in (("", image), ("_labels", labels)):
        write_image(source, f"moving{suffix}.nrrd")
        write_image(carry_image(as_image_file(source), warp, grid), f"fixed{suffix}.nrrd")
    write_landmarks(Landmarks.of(points), "fixed.csv")
    write_landmarks(Landmarks.of(warp.map_points(points)), "moving.csv")


def time_python():
    fixed, moving = as_image("fixed.nrrd"), as_image("moving.nrrd")
    labels = {f"{role}_labels": as_image(f"{role}_labels.nrrd") for role in ("fixed", "moving")}
    result = timed("register", lambda: nonrigid.register(fixed, moving))
    transform, grid = result.transform, fixed.grid
    timed("tre", lambda: nonrigid.tre("fixed.csv", "moving.csv", transform))
    evaluation = timed("evaluate", lambda: nonrigid.evaluate(result, fixed, moving))
    timed("write_report", lambda: nonrigid.write_report("r.html", evaluation))
    timed("evaluate, labels", lambda: nonrigid.evaluate(transform, **labels))
    timed("jacobian_map", lambda: jacobian_map(transform, grid))
    timed("carry_image to fixed", lambda: carry_image(as_image_file(moving), transform, grid))
    timed(
        "carry_image to moving", lambda: carry_image(as_image_file(fixed), transform, moving.grid, "moving")
    )
    timed("write the inverse", lambda: write_transform(transform.inverse(), "i.h5"))
    write_transform(transform, "t.h5")
    print(f"  Size     {'inverse to forward':<30}{os.path.getsize('i.h5') / os.path.getsize('t.h5'):7.2f}")
    timed("write_field", lambda: write_field(transform, grid, "f.nrrd"))


def time_commands():
    for title, line in COMMANDS.items():
        output = subprocess.check_output([sys.executable, "-c", LAUNCHER, *line.split()], text=True)
        seconds, megabytes = map(float, output.split())
        print(f"  Command  {title:<30}{seconds:7.2f} s {megabytes:6.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    for case in options.case:
        path = options.data.resolve() / CASES[case]
        print(f"{case}: {as_image(path).grid.size:,} voxels, {os.cpu_count()} cores")
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            save_pair(timed("read", lambda path=path: as_image(path)))
            time_python()
            time_commands()


if __name__ == "__main__":
    main()
