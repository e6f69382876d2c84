import json
from dataclasses import dataclass

import pytest

from nonrigid.cli.main import main
from nonrigid.files.image_writing import write_image
from nonrigid.files.landmarks import write_landmarks
from nonrigid.files.transforms import write_transform
from nonrigid.landmarks import Landmarks
from nonrigid.phantom import make_phantom


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process. No argument may hold a space unless it is given separately."""

    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as end:
            status = end.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli, tmp_path):
    """Asserts a one-line error that holds `words`, and that nothing on disk changed."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def check(line, *words):
        before = contents()
        run = cli(line)
        assert run.status in (1, 2)
        assert run.err.count("\n") == 1
        assert all(word in run.err for word in words), run.err
        assert contents() == before

    return check


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def _saved(phantom):
    for role in ("fixed", "moving"):
        points = getattr(phantom, f"{role}_points")
        write_image(getattr(phantom, role), f"{role}.nrrd")
        write_image(getattr(phantom, f"{role}_labels"), f"{role}_labels.nrrd")
        write_landmarks(Landmarks.of(points, [f"P{k}" for k in range(len(points))]), f"{role}.csv")
    write_transform(phantom.transform, "truth.h5")
    return phantom


@pytest.fixture
def flat(here):
    """A 2D phantom, saved in the working folder."""
    return _saved(make_phantom(112, ndim=2))


@pytest.fixture
def solid(here):
    """A small 3D phantom, saved in the working folder."""
    return _saved(make_phantom(56))
