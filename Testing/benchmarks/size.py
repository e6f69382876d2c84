"""What ten times the voxels cost through each interface. Every run has a process of its own (Linux).

A run is a registration with its verdict and uncertainty. Memory is the growth of the peak resident size.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nonrigid
from benchmarks.measuring import header, row
from benchmarks.patients import pairs
from nonrigid.cli.main import main
from nonrigid.files.image_writing import write_image
from nonrigid.files.images import as_image
from nonrigid.images.filtering import blurred

INTERFACES = ("Python", "Command", "Logic", "Panel")
FAMILIES = {"Search": "abdomen_mrct", "Dense flow": "brain_subjects", "Field of view": "cbct"}


def run(options):
    sources = {
        feature: [pairs(options, family)[0][side] for side in ("fixed", "moving")]
        for feature, family in FAMILIES.items()
    }
    sources["Fine detail"] = [options.data / f"lung/{name}.nii.gz" for name in ("baseline", "followup")]
    header("Feature", "Million voxels", *(f"{name}: seconds; MB" for name in INTERFACES))
    for feature, paths in sources.items():
        images, figures = [as_image(path) for path in paths], {name: [] for name in INTERFACES}
        for share in (10, 1):
            with tempfile.TemporaryDirectory() as folder:
                for name, image in zip(("fixed", "moving"), images):
                    grid = image.grid.respaced(image.grid.spacing * share ** (1 / 3))
                    write_image(image if share == 1 else blurred(image, 0, grid), f"{folder}/{name}.nrrd")
                for interface, found in figures.items():
                    command = sys.executable, "-c", _LAUNCHER, "-m", "benchmarks.size", interface, folder
                    found.append(subprocess.check_output(command, text=True).splitlines()[-1].split())
        voxels = images[0].grid.size / 1e6
        cells = ("; ".join(map(" → ".join, zip(*found))) for found in figures.values())
        row(feature, f"{voxels / 10:.1f} → {voxels:.1f}", *cells)


# A child inherits its parent's peak memory, so a small process in between starts it.
_LAUNCHER = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"


def _prepared(interface, fixed, moving):
    if interface == "Python":
        return lambda: nonrigid.register(fixed, moving).uncertainty()
    if interface == "Command":
        output = fixed.with_name("uncertainty.nrrd")
        return partial(main, ["register", str(fixed), str(moving), "--output-uncertainty", str(output)])
    from slicer_host import application

    application.start()
    from extension import scenes

    panel = application.openPanel(application.checkoutModule("JARegistration"))
    nodes = [scenes.addImage(as_image(path), path.stem) for path in (fixed, moving)]
    scenes.choose(panel, fixedVolume=nodes[0], movingVolume=nodes[1])
    if interface == "Logic":
        return lambda: panel.logic.computeUncertainty(panel.logic.register(*nodes).transformNode)
    return lambda: [scenes.press(panel, button) for button in ("apply", "jumpToLeastCertain")]


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    work = _prepared(sys.argv[1], *(Path(sys.argv[2], f"{name}.nrrd") for name in ("fixed", "moving")))
    start, before = time.perf_counter(), _peak_megabytes()
    work()
    print(f"{time.perf_counter() - start:.1f} {_peak_megabytes() - before:.0f}")
