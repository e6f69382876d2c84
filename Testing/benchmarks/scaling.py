"""How time and memory change with threads, image size and the number of frames."""

import time
import tracemalloc
from dataclasses import replace

import numpy as np
from scipy.stats import gmean

import nonrigid
from benchmarks.cases import body, read
from benchmarks.measuring import METHODS, cases, header, registered, row
from nonrigid import Grid, Image, Transform
from nonrigid.images.filtering import blurred
from nonrigid.transforms.resampling import resample
from nonrigid.transforms.spline import Spline


def threads(options):
    header("Brain family", "1 thread, s", "2 threads, s", "Speed-up")
    brains = cases(options, "brain")
    for method in METHODS:
        one, two = (
            gmean(
                [
                    min(registered(c, method=method, preset=options.preset, threads=n)[2] for _ in range(2))
                    for c in brains
                ]
            )
            for n in (1, 2)
        )
        row(method, one, two, one / two)


def size(options):
    """Memory is what `register` allocates, beyond its inputs."""
    small = cases(options, "brain")[1]
    images = [Image.from_sitk(image) for image in (small.fixed, small.moving)]
    fixed, moving = (blurred(i, 0, i.grid.respaced(i.grid.spacing / 10 ** (1 / 3))).to_sitk() for i in images)
    header("", "Million voxels", "TRE", "Seconds", "Peak, MB")
    for method in METHODS:
        for case in (small, replace(small, fixed=fixed, moving=moving)):
            _, error, seconds = registered(case, method=method)
            tracemalloc.start()
            registered(case, method=method)
            row(
                method,
                case.fixed.GetNumberOfPixels() // 10**6,
                error,
                seconds,
                tracemalloc.get_traced_memory()[1] // 10**6,
            )
            tracemalloc.stop()


def sequence(options):
    """Ten noisy frames of the POPI volume under one random warp that swells and ebbs like a breath."""
    rng, source = np.random.default_rng(options.seed), read(options.data / "popi/ct.nii.gz")
    ct = Image.from_sitk(source)
    control = Grid.centred(ct.grid.extent // 60 + 5, ct.grid.direction * 60, ct.grid.centre)
    breath = rng.uniform(-20, 20, (3, *control.shape))
    backs = [Transform(Spline(breath * np.sin(np.pi * k / 10) ** 2, control)) for k in range(10)]
    frames = [
        Image(
            resample(ct, back, ct.grid, "linear").array + 20 * rng.standard_normal(ct.grid.shape, np.float32),
            ct.grid,
        )
        for back in backs
    ]
    points = ct.grid.to_world(rng.choice(np.argwhere(body(source)[10:-10]), 2000) + np.array([10, 0, 0]))
    header("", "Run", "Mean TRE", "Seconds")
    for method in METHODS:
        for name in ("separately", "as a sequence"):
            start = time.perf_counter()
            if name == "separately":
                results = [nonrigid.register(frames[0], frame, method=method) for frame in frames]
            else:
                results = nonrigid.register_sequence(frames, method=method)
            seconds = time.perf_counter() - start
            errors = [
                nonrigid.tre(b.map_points(points), points, r.transform).mean for b, r in zip(backs, results)
            ]
            row(method, name, f"{np.mean(errors[1:]):.3f}", seconds)
