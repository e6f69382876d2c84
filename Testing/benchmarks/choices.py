"""What each design choice is worth: the same cases with one thing replaced."""

from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

import numpy as np
from scipy import optimize
from scipy.stats import gmean

from benchmarks.measuring import cases, header, registered, row
from nonrigid import FilterBank
from nonrigid.measures.psr_published import PublishedPSR
from nonrigid.optimise.lbfgs import descend
from nonrigid.optimise.spline_model import SplineModel
from nonrigid.recipes import plan
from nonrigid.separable import apply_separable
from nonrigid.stages import level
from nonrigid.tuning import overridden

FAMILIES = ("brain", "clinical", "liver")


def representation(options):
    scalar = patch.object(plan, "PSR", lambda net, c2, *_: _Scalar(net, 0.8, c2))
    square = patch.object(SplineModel, "start_slopes", _unit_slopes)
    _compare(
        options,
        "psr",
        {
            "Published: preset paper, with linear stages": {
                "preset": "paper",
                "search": True,
                "rigid": True,
                "affine": True,
            },
            "Published scalar on the default pipeline": {"context": scalar},
            "Default": {},
            "Without the histogram on coarse levels": {"context": overridden(psr_height=1)},
            "Without patches shaped by the spline": {"context": square},
            "With a noise floor ten times higher": {"c2": 6},
            "Three learned filters": {"first_filters": 3},
            "Three central differences": {"filters": _bank(_differences()[:3])},
            "Six first and second differences": {"filters": _bank(_differences())},
            "Six random filters": {
                "filters": _bank(np.random.default_rng(options.seed).normal(size=(6, 3, 3, 3)))
            },
        },
    )


def optimiser(options):
    _compare(
        options,
        "ja",
        {
            "Our L-BFGS": {},
            "SciPy's L-BFGS-B on a change of variables": {
                "context": patch.object(level, "descend", _with_scipy)
            },
        },
    )


def alpha(options):
    variants = {f"alpha {value}": {"alpha": value} for value in (1.01, 1.1, 1.5, 2)}
    _compare(options, "ja", variants | {"alpha 1.1, one histogram": {"regional": False}})


def _compare(options, method, variants):
    families = [cases(options, name) for name in FAMILIES]
    header("Mean TRE, mm", *FAMILIES)
    for name, keywords in variants.items():
        with keywords.pop("context", nullcontext()):
            row(name, *(gmean([registered(c, method=method, **keywords)[1] for c in f]) for f in families))


def _bank(filters):
    """The same span as zero-mean orthonormal filters."""
    rows = filters.reshape(len(filters), -1)
    orthonormal = np.linalg.qr((rows - rows.mean(axis=1, keepdims=True)).T)[0].T.reshape(filters.shape)
    return FilterBank(orthonormal, orthonormal)


def _differences():
    filters = np.zeros((6, 3, 3, 3))
    for target, (stencil, axis) in zip(filters, product([(-1, 0, 1), (1, -2, 1)], range(3))):
        np.moveaxis(target, axis, 0)[:, 1, 1] = stencil
    return filters


def _unit_slopes(model):
    return np.multiply.outer(np.eye(3), np.ones(model.start.shape[1:]))


class _Scalar(PublishedPSR):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._in_nats = True


def _with_scipy(cost, start, preconditioner, limits, redraw):
    """Spline levels in variables that whiten the bending modes: all that a change of variables can do."""
    if not isinstance(cost.model, SplineModel):
        return descend(cost, start, preconditioner, limits, redraw)
    regulariser = cost.model._regulariser
    modes, energies = regulariser.bending.modes()
    scales = (1 + regulariser.smoothing(energies, 0.002, start)) ** -0.5

    def point(z):
        return start + apply_separable(scales * z.reshape(3, *scales.shape), modes)

    def whitened(z):
        value, gradient = cost(point(z))
        return value, (scales * apply_separable(gradient, [m.T for m in modes])).ravel()

    options = {"maxiter": limits.count}
    found = optimize.minimize(
        whitened, np.zeros(3 * scales.size), jac=True, method="L-BFGS-B", options=options
    )
    return [(point(found.x), found.fun)]
