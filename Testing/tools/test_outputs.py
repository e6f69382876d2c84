"""Outputs when the disk fills or a file is in use, and their names and permissions."""

import os
import stat
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from nonrigid import Image, RegistrationError, make_phantom
from nonrigid.files.image_file import FrameIndex, ImageFile
from nonrigid.files.image_writing import write_image
from nonrigid.files.images import as_image
from nonrigid.files.outputs import write_text, write_together
from nonrigid.files.pictures import pixel_grid
from nonrigid.files.transforms import as_transform, write_field, write_transform

pytestmark = pytest.mark.usefixtures("here")
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX limits or permissions.")
PICTURE = Image(np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8), pixel_grid((200, 200)))
TRANSFORM = make_phantom(32).transform
IMAGES = [f"a.{end}" for end in ("nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd", "png", "jpg", "bmp", "tif")]


def write(path):
    if path.endswith((".tfm", ".h5")):
        write_transform(TRANSFORM, path)
    elif path.startswith("field"):
        write_field(TRANSFORM, pixel_grid((12, 12, 12)), path)
    else:
        write_image(ImageFile([PICTURE] * 2, FrameIndex.regular(2)) if ".seq" in path else PICTURE, path)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@contextmanager
def disk_full_at(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))  # Python ignores the signal that it sends
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@posix
@pytest.mark.parametrize("path", [*IMAGES, "a.seq.nrrd", "t.tfm", "t.h5", "field.nii.gz"])
def test_a_full_disk_is_an_error_and_keeps_the_earlier_file(path):
    write(path)
    earlier = contents()
    size = max(map(len, earlier.values()))
    for room in (10, size // 2, size - 1):
        with pytest.raises(RegistrationError, match=f"{path}.*free disk space"), disk_full_at(room):
            write(path)
        assert contents() == earlier


def test_a_file_that_cannot_be_replaced_undoes_the_others(monkeypatch):
    for name in ("first", "third"):
        write_text("old", name)
    replace = Path.replace

    def in_use(source, target):  # as Windows refuses a file that is open elsewhere
        if Path(target) == Path("third") and source.name == "third":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.raises(RegistrationError, match=r"third.*has it open"):
        write_together((name, lambda path: write_text("new", path)) for name in ("first", "second", "third"))
    assert contents() == {"first": b"old", "third": b"old"}


@posix
def test_new_files_follow_the_umask_and_replaced_ones_stay_private():
    mask = os.umask(0o027)
    try:
        write("new.h5"), write("private.nrrd")
        os.chmod("private.nrrd", 0o600)
        write("private.nrrd")
    finally:
        os.umask(mask)
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("new.h5", "private.nrrd")] == [0o640, 0o600]


@pytest.mark.parametrize("name", [*IMAGES, "t.tfm", "t.h5"])
def test_paths_outside_ascii(name):
    os.mkdir("données 脑")
    write(path := f"données 脑/é 一 {name}")
    if name in IMAGES:
        assert as_image(path).array.mean() == pytest.approx(PICTURE.array.mean(), abs=1)
    else:
        assert as_transform(path).map_points([[1, 2, 3]]) == pytest.approx(TRANSFORM.map_points([[1, 2, 3]]))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such names.")
def test_a_name_that_is_not_utf_8_is_refused():
    write("a.nrrd")
    with pytest.raises(RegistrationError, match="not valid UTF-8"):
        as_image(Path("a.nrrd").rename(os.fsdecode(b"caf\xe9.nrrd")))
