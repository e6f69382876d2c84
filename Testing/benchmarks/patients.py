"""Error on real patients, beside the errors that the data's `peers.csv` records for other programs."""

import csv
import time
from collections import defaultdict

import numpy as np
import SimpleITK as sitk
from scipy.stats import gmean

import nonrigid
from benchmarks.cases import Case, read
from benchmarks.measuring import METHODS, header, row
from benchmarks.peers import elastix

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
    "cbct",
    "aligned",
    "resect",
    "retina",
]
WITH_PEERS = FAMILIES[:10]  # on the others, the peers mostly fail
PEERS = ("none", "elastix", "greedy", "deeds")
UNSEEN = 255  # a fixed label for what only one scan shows


def run(options):
    folder, theirs = options.data / "patients", defaultdict(dict)
    for entry in _rows(folder / "peers.csv"):
        theirs[entry["name"]][entry["method"]] = float(entry["error"])
    about = "share of the best, of elastix; seconds; speed over elastix on the first pair"
    header("Family", *PEERS, *METHODS, *(f"{m}: {about}" for m in METHODS))
    overall, speeds = [], []
    for family in FAMILIES:
        own = pairs(options, family)
        peers = np.array([[theirs[pair["name"]].get(peer, np.nan) for peer in PEERS] for pair in own])
        errors, seconds = np.transpose(
            [[measured(p, method=m, preset=options.preset)[1:] for m in METHODS] for p in own]
        )
        speeds.append(_elastix_seconds(own[0]) / seconds[:, 0])
        cells = [f"{spent.mean():.1f}; {speed:.1f}" for spent, speed in zip(seconds, speeds[-1])]
        if family in WITH_PEERS:
            best, usual = (gmean(errors / mark, axis=1) for mark in (np.nanmin(peers, axis=1), peers[:, 1]))
            cells = [f"{a:.2f}, {b:.2f}; {rest}" for a, b, rest in zip(best, usual, cells)]
            overall.append(best)
        row(family, *peers.mean(axis=0), *errors.mean(axis=1), *cells)
    cells = (f"{share:.2f}; {speed:.1f}" for share, speed in zip(gmean(overall[:9]), gmean(speeds)))
    row("Share on the first nine; speed on all", *[""] * (len(PEERS) + len(METHODS)), *cells)


def _elastix_seconds(pair):
    mask = sitk.ReadImage(pair["fixed_mask"], sitk.sitkUInt8) if "fixed_mask" in pair else None
    return elastix(Case("", read(pair["fixed"]), read(pair["moving"]), None, None, mask))[1]


def pairs(options, family):
    """For each pair, its name and the paths of the files that it has."""
    folder = options.data / "patients"
    return [
        {key: folder / value for key, value in entry.items() if value} | {"name": entry["name"]}
        for entry in _rows(folder / "pairs.csv")
        if entry["family"] == family
    ]


def _rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def measured(pair, channels=1, **keywords):
    """The result; its mean TRE if the pair has landmarks, else 1 - mean Dice; and the seconds."""
    fixed, moving = (sitk.ReadImage(pair[side], sitk.sitkFloat32) for side in ("fixed", "moving"))
    start = time.perf_counter()
    result = nonrigid.register(
        [fixed] * channels, [moving] * channels, fixed_mask=pair.get("fixed_mask"), **keywords
    )
    seconds = time.perf_counter() - start
    if "fixed_points" in pair:
        points = (
            np.loadtxt(pair[side], delimiter=",", skiprows=1, usecols=(1, 2, 3))[:, : fixed.GetDimension()]
            for side in ("fixed_points", "moving_points")
        )
        return result, nonrigid.tre(*points, result.transform).mean, seconds
    target, source = (
        sitk.ReadImage(pair[side], sitk.sitkUInt8) for side in ("fixed_labels", "moving_labels")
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
    return result, 1 - np.mean(dice), seconds
