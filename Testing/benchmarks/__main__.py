"""Measure the engine on public data, beside its peers. Prints Markdown tables.

pip install ".[test]" itk-elastix picsl-greedy
PYTHONPATH=Testing python -m benchmarks DATA_FOLDER manual
PYTHONPATH=Testing python -m benchmarks DATA_FOLDER scoreboard --preset fast --seed 7
"""

import argparse
import warnings
from pathlib import Path

from benchmarks import choices, guards, patients, poses, scaling, scoreboard, size, steering, trust
from benchmarks.cases import FAMILIES
from nonrigid import RegistrationWarning
from papers.__main__ import main as papers

PRESETS = ("default", "fast", "accurate")
EXPERIMENTS = {
    "patients": patients.run,
    "scoreboard": scoreboard.run,
    "poses": poses.run,
    "swapped": guards.swapped,
    "hippocampus": guards.hippocampus,
    "guides": guards.guides,
    "steering": steering.run,
    "verdicts": trust.verdicts,
    "again": trust.again,
    "threads": scaling.threads,
    "size": size.run,
    "sequence": scaling.sequence,
    "representation": choices.representation,
    "optimiser": choices.optimiser,
    "alpha": choices.alpha,
}
# What the manual's figures rest on, with the papers' experiments.
MANUAL = [
    *((name, preset) for name in ("patients", "scoreboard") for preset in PRESETS),
    *((name, "default") for name in ("steering", "verdicts", "again", "threads", "size", "sequence")),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="+", choices=["manual", *EXPERIMENTS])
    parser.add_argument("--preset", default="default", choices=PRESETS)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, help="of the scoreboard; by default all")
    parser.add_argument("--seed", type=int, default=67)
    parser.add_argument("--count", type=int, default=100, help="of poses")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RegistrationWarning)  # the tables count verdicts themselves
    whole = "manual" in options.experiments
    for name, preset in MANUAL if whole else [(name, options.preset) for name in options.experiments]:
        print(f"\n### {name}, preset {preset}\n")
        EXPERIMENTS[name](argparse.Namespace(**vars(options) | {"preset": preset}))
    if whole:
        papers([str(options.data), "papers-results", "--again"])
