"""Landmark files as people save them, and the pairing of two lists."""

import json

import numpy as np
import pytest

from nonrigid import Grid, RegistrationError
from nonrigid.files.landmarks import as_landmarks, write_landmarks
from nonrigid.landmarks import Landmarks, pair_landmarks

POINTS = [[1.5, -2.25, 1204.5], [40, 5, -6]]
FCSV = "# Markups fiducial file version = 4.13\n# CoordinateSystem = {}\n# columns = id,x,y,z,label\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, suffix=".csv", **keywords):
        path = tmp_path / f"points{suffix}"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return as_landmarks(path, **keywords)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "label,l,p,s\nA,1.5,-2.25,1204.5\nB,40,5,-6\n",
        "label;l;p;s\nA;1,5;-2,25;1204,5\nB;40;5;-6",
        "label;l;p;s\nA;1,5;-2,25;1.204,5\nB;40;5;−6",
        'label,l,p,s\nA,"1,5","-2,25","1204,5"\nB,40,5,-6',
        'label,l,p,s\nA,1.5,-2.25,"1,204.5"\nB,40,5,-6',
        "\ufeffLabel\tL\tP\tS\r\nA\t1.5\t-2.25\t1.2045E+03\r\nB\t40\t5\t-6\r\n",
        "Landmarks, patient 3;;;\n\nlabel;l;p;s\n;;;\nA;1.5;-2.25;1204.5;;\n\nB;40;5;-6\n\n",
        "sep=;\nname ; R (mm) ; A (mm) ; S (mm); note\nA ; -1.5; 2.25; 1204.5; x\nB; -40; -5; -6",
        "s,p,l,label\r1204.5,-2.25,1.5,A\r-6,5,40,B\r",
        "label  l    p     s\nA      1.5  -2.25 1204.5\n# checked\nB      40   5     -6",
    ],
)
def test_tables(read, text):
    found = read(text)
    assert (found.points.tolist(), found.labels) == (POINTS, ("A", "B"))


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (FCSV.format("LPS") + "1,1.5,-2.25,1204.5,A\n2,40,5,-6,B", ".fcsv"),
        (FCSV.format("1") + "1,1.5,-2.25,1204.5,A\n2,40,5,-6,B", ".FCSV"),
        (FCSV.format("RAS") + "1,-1.5,2.25,1204.5,A\n\n2,-40,-5,-6,B", ".fcsv"),
        (FCSV.format("0") + "1,-1.5,2.25,1204.5,A\n2,-40,-5,-6,B", ".fcsv"),
        ("point\n2\n1.5 -2.25 1204.5\n40\t5\t-6\n", ".txt"),
        (
            "".join(
                f"Point\t0\t; InputPoint = [ 0 0 0 ]\t; OutputPoint = [ {x} {y} {z} ]\n" for x, y, z in POINTS
            ),
            ".txt",
        ),
        (
            "# vtk DataFile\n3D Slicer output. SPACE=LPS\nASCII\nPOINTS 2 float\n1.5 -2.25 1204.5 40\n5 -6\n",
            ".vtk",
        ),
    ],
)
def test_files_that_state_their_coordinates_overrule_the_option(read, text, suffix):
    assert read(text, suffix, coordinates="ras").points.tolist() == POINTS


def test_markups_in_ras_and_micrometres_with_an_unplaced_point(read):
    entries = [
        {"label": "A", "position": [-1500, 2250, 500]},
        {"position": [0, 0, 0], "positionStatus": "undefined"},
    ]
    markup = {"coordinateSystem": "RAS", "coordinateUnits": "um", "controlPoints": entries}
    found = read(json.dumps({"markups": [markup]}), ".mrk.json")
    assert (found.points[0].tolist(), found.placed.tolist()) == ([1.5, -2.25, 0.5], [True, False])


@pytest.mark.parametrize("text", ["x,y,z\n1,2,3\n7,5,6", "1 2 3\n7 5 6", "a;1;2;3\nb;7;5;6"])
def test_coordinates_are_never_guessed(read, text):
    with pytest.raises(RegistrationError, match="does not say whether it holds LPS, RAS or voxel"):
        read(text)
    grid = Grid((9, 9, 9), np.eye(3)[::-1] * [4, 2, 1], np.array([10.0, 0, 0]))
    firsts = [
        read(text, coordinates=system, grid=grid).points[0].tolist() for system in ("lps", "ras", "voxel")
    ]
    assert firsts == [[1, 2, 3], [-1, -2, 3], [11, 4, 12]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,l,p,s\nA,1,5,-2,25,1204,5", "7 cells on line 2"),
        ("label;l;p;s\nA;1,5;2.5;3", "decimal mark is unclear"),
        ("label\tl\tp\ts\nA\t15\t25\t1,204", "decimal mark is unclear"),
        ("label,l,p,s\nA,1,2,3\nB,4,n/a,6", "line 3"),
        ("label,l,p,s\nA,1,2,3\nB,4,5", "line 3"),
        ("label,l (cm),p (cm),s (cm)\nA,1,2,3", "millimetres"),
        ("l,p,s,l,p,s\n1,2,3,4,5,6", "two columns named l"),
        ("label,l,p,s\n", "no points"),
        ("", "is empty"),
        ("label,l,p,s\nA,1,2,3\nTotal,1,2,3", "row 'Total'"),
        ("1,63,309\n2,77,441\n3,79,514", "no header"),
        ("point\n3\n1 2 3\n4 5 6", "announces 3 points and lists 2"),
        ("index\n1\n1 2 3", "voxel indices"),
        ("label,l,p,s\nA,1,2,3".encode("utf-16"), "UTF-8"),
    ],
)
def test_unclear_files_name_the_cause(read, text, cause):
    with pytest.raises(RegistrationError, match=f"points.csv.*{cause}"):
        read(text, coordinates="lps")


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv", ".csv", ".tsv", ".txt"])
def test_points_survive_writing(tmp_path, suffix):
    points, labels = np.random.default_rng(0).normal(0, 100, (4, 3)), ("=1+1", 'a, "b"', "脳", "#4")
    write_landmarks(Landmarks.of(points, labels), tmp_path / f"p{suffix}")
    found = as_landmarks(tmp_path / f"p{suffix}")
    assert np.array_equal(found.points, points)
    assert found.labels == (("",) * 4 if suffix == ".txt" else labels)


@pytest.mark.parametrize(
    ("file", "count", "first"),
    [
        ("markups/slicer3_legacy.fcsv", 56, [-12.5, 93.5, 7.5]),
        ("markups/slicer_midsag.mrk.json", 56, [-12.5, 93.5, 7.5]),
        ("markups/slicer_ACPC.fcsv", 2, [-0.5, 21.5, -9.5]),
        ("markups/slicer_ACPC.mrk.json", 2, [-0.5, 21.5, -9.5]),
        ("markups/slicer_L1.fcsv", 2, [-43.3769, -23.1343, 0]),
        ("points/elastix_fixed_100.txt", 100, [-36.351, -36.974, -1204.5]),
        ("points/elastix_moving_100.txt", 100, [-40.94, -47.022, -1169.5]),
        ("points/elastix_fixed_51_exponent.txt", 51, [-36.351, -36.974, -1204.5]),
        ("points/elastix_short.txt", 10, [188, 184, 228]),
        ("points/imagej_landmarks.csv", 71, [63, 309]),
        ("points/liver_landmarks.vtk", 32, [75.7609, 159.069, 84]),
    ],
)
def test_public_files(data, file, count, first):
    grid = Grid((200,) * 3, 2 * np.eye(3)[::-1], np.zeros(3))
    points = as_landmarks(data / "files" / file, coordinates="lps", grid=grid).points
    assert (len(points), points[0].tolist()) == (count, pytest.approx(first))


def listed(labels):
    """A label that ends in ? is not placed."""
    labels = labels.split(",")
    return Landmarks.of(
        [[np.nan if "?" in label else 0] * 3 for label in labels], [t.strip("?") for t in labels]
    )


@pytest.mark.parametrize(
    ("fixed", "moving", "rows", "left_out"),
    [
        ("a,b,c", "C, a,b", [[0, 1], [1, 2], [2, 0]], ()),
        ("a,b,c", "c,a", [[0, 1], [2, 0]], ("b",)),
        ("a,b?,c", "a,b,c,d", [[0, 0], [2, 2]], ("b", "d")),
        (",,", ",?,", [[0, 0], [2, 2]], ("2",)),
        ("F-1,F-2", "M-2,M-1", [[0, 1], [1, 0]], ()),
        ("F-1,F-2,F-3", "F_1-3,F_1-01", [[0, 1], [2, 0]], ("F-2",)),
        ("F-1,F-10,F-2", "M-2,M-1,M-7,M-10", [[0, 1], [1, 3], [2, 0]], ("M-7",)),
        ("1_ct,2_ct", "2_mr,1_mr", [[0, 1], [1, 0]], ()),
        ("CT apex,CT carina", "MR carina,MR apex", [[0, 1], [1, 0]], ()),
        ("p0,p1,p2", "M-1,M-2,M-3", [[0, 0], [1, 1], [2, 2]], ()),
        ("F-1,F-2", "F-3,F-4", [[0, 0], [1, 1]], ()),
        ("+x,-x,y", "-x,y,+x", [[0, 2], [1, 0], [2, 1]], ()),
        ("rib,rib", "rib,rib", [[0, 0], [1, 1]], ()),
    ],
)
def test_pairing(fixed, moving, rows, left_out):
    pairs = pair_landmarks(listed(fixed), listed(moving))
    assert (pairs.indices.tolist(), pairs.left_out) == (rows, left_out)


@pytest.mark.parametrize(
    ("fixed", "moving", "cause"),
    [
        ("a,b,c", "x,y", "3 and 2 points"),
        ("a,a,b", "a,b,a", "repeated or missing labels"),
        ("a,b,c", "a,y,z", "share only 1"),
        ("F-1,F-2,F-4,F-5", "M-1,M-3,M-4,M-5", "no match for 'F-2' or 'M-3'"),
        ("F-1,F-2,F-3", "M-2,M-3,M-4", "no match for 'F-1' or 'M-4'"),
        ("F-1,F-2,F-3", "M-1,M-2,M-4", "numbered differently"),
        ("a?,b", "a,b?", "no placed point"),
    ],
)
def test_lists_that_cannot_be_paired(fixed, moving, cause):
    with pytest.raises(RegistrationError, match=cause):
        pair_landmarks(listed(fixed), listed(moving))
