"""How time changes with threads and with the number of frames."""

import time

import numpy as np
from scipy.stats import gmean

import nonrigid
from benchmarks.cases import body, read
from benchmarks.measuring import METHODS, cases, header, registered, row
from nonrigid import Grid, Image, Transform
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
