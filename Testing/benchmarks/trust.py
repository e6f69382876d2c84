"""How far results can be trusted: the verdict on wrong ones, and registering again from good ones."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import SimpleITK as sitk

import nonrigid
from benchmarks.cases import body, read
from benchmarks.measuring import METHODS, cases, header, registered, row
from benchmarks.patients import FAMILIES, measured, pairs
from nonrigid import Grid, Image, Transform
from nonrigid.optimise.linear_model import rotation_matrix
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import resample
from nonrigid.transforms.spline import Spline

STATUSES = ("ok", "warning", "failed")
WRONG = 4  # times the error of a default run, and at least this many millimetres


def verdicts(options):
    """The methods take turns. Only the test for mirroring was fitted on these scans, under other warps."""
    rng, counts = np.random.default_rng(options.seed), defaultdict(Counter)
    chosen = [_halved(case) for case in cases(options, "brain2d", "brain", "clinical", "liver", "lung")]
    for number, case in enumerate(chosen):
        method, ndim = METHODS[number % 2], case.fixed.GetDimension()
        result, good, _ = registered(case, method=method)
        counts["Default runs, all good"][result.verdict.status] += 1
        centre, found = case.moving_points.mean(axis=0), Transform(result.transform.steps[-1])
        attempts = [("Half-finished", _stopped_at(stage)) for stage in ("Affine", "B-spline 1")]
        for size, deformable in ((0.15, False), (0.5, True), (1, True)):
            turn, shift = (
                size * v / np.linalg.norm(v) for v in (rng.normal(size=2 * ndim - 3), rng.normal(size=ndim))
            )
            start = found.then(Affine.taking(centre, centre + 30 * shift, rotation_matrix(turn)))
            keywords = {"initial_transform": start, "rigid": False, "affine": False, "bspline": deformable}
            attempts.append(("Wrong start, no linear stages", keywords))
        for kind, keywords in attempts:
            result, error, _ = registered(case, method=method, **keywords)
            if error > WRONG * max(good, 1):
                counts[kind][result.verdict.status] += 1
        for axis in (0, ndim - 1):
            mirrored = Image.from_sitk(case.moving)
            mirrored = Image(np.flip(mirrored.array, ndim - 1 - axis), mirrored.grid)
            counts["Mirrored"][nonrigid.register(case.fixed, mirrored, method=method).verdict.status] += 1
    hippocampus = read(min(options.data.glob("hippocampus/*_t1.nii.gz")))
    volumes = [chosen[9].fixed, chosen[-2].fixed, chosen[-1].fixed, hippocampus]
    for images in (volumes, [image[:, :, image.GetDepth() // 2] for image in volumes]):
        for number, pair in enumerate(permutations(images, 2)):
            counts["Unrelated"][nonrigid.register(*pair, method=METHODS[number % 2]).verdict.status] += 1
    header("Results", *STATUSES)
    for kind, count in counts.items():
        row(kind, *(count[status] for status in STATUSES))


def again(options):
    header("Started from its own result", *(f"{m}: error before, after" for m in METHODS))
    for family in FAMILIES:
        cells = []
        for method in METHODS:
            first, before, _ = measured(pair := pairs(options, family)[0], method=method)
            cells.append(
                f"{before:.3f}, {measured(pair, method=method, initial_transform=first.transform)[1]:.3f}"
            )
        row(family, *cells)
    from_truth(options)


def from_truth(options):
    header("Started from the true warp", *(f"{m}: error in voxels" for m in METHODS))
    rng = np.random.default_rng(options.seed)
    t1, t2, pd, ct = (
        read(options.data / f"{name}.nii.gz")
        for name in ("brainweb/t1", "brainweb/t2", "brainweb/pd", "popi/ct")
    )
    ct = sitk.BinShrink(ct, [2, 2, 1])
    for name, source, moving in (
        ("T1, T2", t1, t2),
        ("T2, PD", t2, pd),
        ("T1, PD slices", t1[:, :, 90], pd[:, :, 90]),
        ("T2, PD slices", t2[:, :, 80], pd[:, :, 80]),
        ("CT", ct, ct),
    ):
        grid = Image.from_sitk(source).grid
        control = Grid.centred(grid.extent // 45 + 5, grid.direction * 45, grid.centre)
        truth = Transform(Spline(rng.uniform(-10, 10, (grid.ndim, *control.shape)), control))
        fixed = resample(Image.from_sitk(source), truth, grid, "linear")
        points = grid.to_world(rng.choice(np.argwhere(body(fixed.to_sitk())), 2000))
        results = (nonrigid.register(fixed, moving, method=m, initial_transform=truth) for m in METHODS)
        row(
            name,
            *(
                nonrigid.tre(points, truth.map_points(points), r.transform).mean / grid.spacing.min()
                for r in results
            ),
        )


def _halved(case):
    """Volumes get voxels of about 2 mm, so that hundreds of runs take minutes."""
    if case.fixed.GetDimension() == 2:
        return case
    fixed, moving = (
        sitk.BinShrink(i, [1 + (s < 1.5) for s in i.GetSpacing()]) for i in (case.fixed, case.moving)
    )
    return replace(case, fixed=fixed, moving=moving)


def _stopped_at(stage):
    seen = []
    return {"progress": lambda step: seen.append(step.stage), "stop": lambda: seen[-1].startswith(stage)}
