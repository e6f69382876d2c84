import os
from importlib.util import find_spec
from pathlib import Path

import pytest

DATA = Path(os.environ.get("NONRIGID_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
HAS_HOST = bool(find_spec("slicer"))
collect_ignore = [] if HAS_HOST else ["extension"]


def pytest_configure():
    """Each of xdist's workers keeps to one core, or their threads would only queue for each other."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "extension":
            item.add_marker("host")
        if item.get_closest_marker("host") and not HAS_HOST:
            item.add_marker(pytest.mark.skip("It needs Slicer's wheel, and runs on Slicer's Python."))


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("The public test data is absent: set NONRIGID_DATA to its folder.")
    return DATA
