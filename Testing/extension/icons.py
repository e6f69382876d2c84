"""Redraws the icons: python Testing/extension/icons.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

ROOT = Path(__file__).resolve().parents[2]
ICONS = {
    "Resources/NonrigidRegistration.png": ("", "#1f5f8b"),
    "JARegistration/Resources/Icons/JARegistration.png": ("JA", "#1f5f8b"),
    "PSRRegistration/Resources/Icons/PSRRegistration.png": ("PSR", "#8b3a62"),
}


def drawIcon(path, letters, colour):
    figure = Figure(figsize=(1, 1), dpi=128)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-1, 1), ylim=(-1, 1))
    axes.axis("off")
    tile = axes.add_patch(FancyBboxPatch((-0.7, -0.7), 1.4, 1.4, "round,pad=0.28", color=colour))
    along = np.linspace(-1.2, 1.2, 100)
    for across in np.linspace(-0.75, 0.75, 5):
        bent = across + 0.16 * np.sin(2.6 * along) * np.cos(1.2 * across)
        for line in axes.plot(along, bent, -bent, along, color="white", lw=2, alpha=0.35 if letters else 1):
            line.set_clip_path(tile)
    axes.text(0, -0.06, letters, color="white", size=26, weight="bold", ha="center", va="center")
    figure.savefig(path, transparent=True)


if __name__ == "__main__":
    for path, look in ICONS.items():
        drawIcon(ROOT / path, *look)
