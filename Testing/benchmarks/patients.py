"""Error on real patients, beside the errors that the data's `peers.csv` records for other programs."""

import csv
import time
from collections import defaultdict

import numpy as np
import SimpleITK as sitk
from scipy.stats import gmean

import nonrigid
from benchmarks.measuring import METHODS, header, row

FAMILIES = [
    "abdomen_mr",
    "abdomen_mrct",
    "brain_slices",
    "brain_subjects",
    "ct_mr",
    "echo",
    "heart_cine",
    "heart_lge",
    "lung_vessels",
]
PEERS = ("none", "elastix", "greedy", "deeds")
UNSEEN = 255  # a fixed label for what only one scan shows


def run(options):
    folder, theirs = options.data / "patients", defaultdict(dict)
    for entry in _rows(folder / "peers.csv"):
        theirs[entry["name"]][entry["method"]] = float(entry["error"])
    header("Family", *PEERS, *METHODS, *(f"{m}: share of the best, seconds" for m in METHODS))
    overall = []
    for family in FAMILIES:
        pairs = [entry for entry in _rows(folder / "pairs.csv") if entry["family"] == family]
        peers = np.array([[theirs[pair["name"]].get(peer, np.nan) for peer in PEERS] for pair in pairs])
        errors, seconds = np.transpose(
            [[_measured(folder, p, m, options.preset) for m in METHODS] for p in pairs]
        )
        overall.append(gmean(errors / np.nanmin(peers, axis=1), axis=1))
        cells = [f"{share:.2f}, {spent.mean():.1f}" for share, spent in zip(overall[-1], seconds)]
        row(family, *peers.mean(axis=0), *errors.mean(axis=1), *cells)
    row("All", *[""] * (len(PEERS) + len(METHODS)), *gmean(overall))


def _rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def _measured(folder, pair, method, preset):
    """The mean TRE if the pair has landmarks, else 1 - mean Dice; and the seconds."""
    fixed, moving = (sitk.ReadImage(folder / pair[side], sitk.sitkFloat32) for side in ("fixed", "moving"))
    start = time.perf_counter()
    result = nonrigid.register(fixed, moving, method=method, preset=preset)
    seconds = time.perf_counter() - start
    if pair["fixed_points"]:
        points = (
            np.loadtxt(folder / pair[side], delimiter=",", skiprows=1, usecols=(1, 2, 3))[
                :, : fixed.GetDimension()
            ]
            for side in ("fixed_points", "moving_points")
        )
        return nonrigid.tre(*points, result.transform).mean, seconds
    target, source = (
        sitk.ReadImage(folder / pair[side], sitk.sitkUInt8) for side in ("fixed_labels", "moving_labels")
    )
    if target.GetNumberOfPixels() > 1_500_000:  # as the peers were scored
        target = target[tuple(slice(None, None, 1 if step > 2.5 else 2) for step in target.GetSpacing())]
    carried = sitk.Resample(source, target, result.transform.to_sitk(), sitk.sitkNearestNeighbor)
    wanted, found, known = map(sitk.GetArrayFromImage, (target, carried, source))
    found[wanted == UNSEEN] = 0
    dice = [
        2 * ((wanted == k) & (found == k)).sum() / ((wanted == k).sum() + (found == k).sum())
        for k in np.intersect1d(wanted, known)[1:]
    ]
    return 1 - np.mean(dice), seconds
