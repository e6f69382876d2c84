"""Error and time on every family, beside SlicerElastix's default or, for "accurate", the best tuned peer."""

import numpy as np
from scipy.stats import gmean

from benchmarks.cases import FAMILIES
from benchmarks.measuring import METHODS, cases, header, peer_error, registered, row
from benchmarks.peers import elastix
from benchmarks.tuned import best_peer


def run(options):
    columns = [f"{name} {what}" for name in ("peer", *METHODS) for what in ("TRE", "s")]
    header("Family", *columns, *(f"{method}: error, speed" for method in METHODS), "Folded", "Failed")
    for family in options.family or FAMILIES:
        figures, folded, failed = [], 0, 0
        for case in cases(options, family):
            point_map, seconds = best_peer(family, case) if options.preset == "accurate" else elastix(case)
            figures.append([(peer_error(case, point_map), seconds)])
            for method in METHODS:
                result, *measured = registered(case, method=method, preset=options.preset)
                figures[-1].append(measured)
                grids = [spline.grid for spline in result.transform.steps[:-1]]
                support = np.vstack([g.random_points(200_000, np.random.default_rng(0)) for g in grids])
                folded += np.linalg.det(result.transform.linearise(support)[1]).min() <= 0
                failed += result.verdict.status == "failed"
        peer, *ours = means = gmean(figures, axis=0)
        ratios = [f"{error / peer[0]:.2f}x, {peer[1] / seconds:.1f}x" for error, seconds in ours]
        row(family, *means.ravel(), *ratios, folded, failed)
