"""SVG figures: a picture with its orientation, the deformed grid, and convergence."""

from collections.abc import Sequence
from html import escape

import numpy as np

from ..api.result import StageHistory
from .planes import Plane

_GRID_LINES = 24


def framed(plane: Plane, picture: str, caption: str, overlay: str = "") -> str:
    height, width = plane.fixed.shape
    left, top = plane.left_and_top
    return (
        f'<figure><svg class="plane" viewBox="0 0 {width} {height}" role="img" aria-label="{caption}" '
        f'style="width:calc({width} * var(--pixel))">'
        f'<image width="{width}" height="{height}" href="{picture}"/>{overlay}'
        f'<text x="4" y="{height / 2 + 5}">{left}</text><text x="{width / 2 - 5}" y="15">{top}</text></svg>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def deformed_grid(plane: Plane) -> str:
    """Straight lines of the plane as the transform bends them, seen without its linear part."""
    step = max(1, max(plane.fixed.shape) // (3 * _GRID_LINES))
    mapped = plane.mapped[::step, ::step]
    pixels = np.moveaxis(np.indices(mapped.shape[:2]), 0, -1)[..., ::-1] * step + 0.5
    flat, targets = pixels.reshape(-1, 2), mapped.reshape(-1, mapped.shape[-1])
    linear = np.linalg.lstsq(flat - flat.mean(axis=0), targets - targets.mean(axis=0), rcond=None)[0]
    bent = np.einsum("...k,kj", mapped - targets.mean(axis=0), np.linalg.pinv(linear)) + flat.mean(axis=0)
    return _path([*bent[1::3], *bent.swapaxes(0, 1)[1::3]], "grid")


def convergence(history: StageHistory) -> str:
    costs = np.array(history.costs)
    heights = (costs - costs.min()) / (np.ptp(costs) or 1)
    line = np.column_stack([np.linspace(62, 212, len(costs)), 92 - 82 * heights])
    return (
        '<figure><svg class="plot" viewBox="0 0 220 114" role="img" aria-label="Cost by iteration">'
        f'<path class="axes" d="M60 6V96H214"/>{_path([line], "cost")}'
        f'<text x="56" y="14">{costs.max():.4g}</text><text x="56" y="96">{costs.min():.4g}</text>'
        f'<text x="66" y="110">0</text><text x="214" y="110">iteration {len(costs) - 1}</text></svg>'
        f"<figcaption>{escape(history.stage)}</figcaption></figure>"
    )


def _path(lines: Sequence[np.ndarray], style: str) -> str:
    moves = "".join("M" + " ".join(f"{value:.1f}" for value in line.ravel().tolist()) for line in lines)
    return f'<path class="{style}" d="{moves}"/>'
