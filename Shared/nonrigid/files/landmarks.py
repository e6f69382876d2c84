"""Landmark files: Slicer's .mrk.json and .fcsv, elastix and VTK points, and tables."""

from __future__ import annotations

import json
import math
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import RegistrationError
from ..images.grid import Grid
from ..landmarks import Landmarks
from .outputs import write_text
from .paths import PathLike, read_text
from .point_tables import ListedPoints, parse_columns, parse_table, read_coordinates
from .tables import split_rows, table_text

PointSource = Landmarks | PathLike | ArrayLike
COORDINATES = ("lps", "ras", "voxel")
LANDMARK_SUFFIXES = (".json", ".fcsv", ".csv", ".tsv", ".txt", ".pts")
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_SYSTEMS = {"0": "ras", "1": "lps", "2": "voxel", "ijk": "voxel"}
_MILLIMETRES = {"mm": 1.0, "um": 1e-3}


def as_landmarks(
    source: PointSource,
    name: str = "The landmark list",
    coordinates: str | None = None,
    grid: Grid | None = None,
) -> Landmarks:
    """Labelled points in LPS millimetres, from a file or an array. `name` begins a sentence.

    Parameters
    ----------
    coordinates
        "lps", "ras" or "voxel" (indices i, j, k from 0), for a file that does not say which it holds.
    grid
        The grid of the points' image, which voxel indices need.
    """
    if isinstance(source, Landmarks):
        return source
    if not isinstance(source, str | os.PathLike):
        return Landmarks.of(source, name=name)
    text = read_text(source, name)
    name = f"{name} '{source}'"
    listed = _parse(text, Path(source).suffix.lower(), name)
    landmarks = Landmarks.of(listed.points, listed.labels, name)
    points, system = landmarks.points, (listed.system or coordinates or "").lower()
    if system not in COORDINATES:
        raise RegistrationError(
            f"{name} does not say whether it holds LPS, RAS or voxel coordinates: name its columns l,p,s or "
            "r,a,s, or give --coordinates lps, ras or voxel."
        )
    if system == "ras":
        points = points * [-1, -1, 1][: points.shape[1]]
    if system == "voxel":
        if grid is None:
            raise RegistrationError(
                f"{name} holds voxel indices: give the image that they belong to as well."
            )
        points = grid.to_world(landmarks.in_dimension(grid.ndim)[:, ::-1])
    return Landmarks(points, landmarks.labels, name)


def check_landmark_format(path: PathLike) -> None:
    if Path(path).suffix.lower() not in LANDMARK_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no point format: use .mrk.json, .fcsv, .csv, .tsv or .txt."
        )


def write_landmarks(landmarks: Landmarks, path: PathLike) -> None:
    """Write LPS points in the format that the name gives. Elastix's (.txt, .pts) has no labels."""
    check_landmark_format(path)
    suffix, ndim = Path(path).suffix.lower(), landmarks.points.shape[1]
    if suffix in (".txt", ".pts", ".fcsv") and not landmarks.placed.all():
        raise RegistrationError(
            f"The output '{path}' cannot hold points that are not placed: use .mrk.json or .csv."
        )
    padded = np.pad(landmarks.points, [(0, 0), (0, 3 - ndim)]).tolist()
    entries = list(zip(landmarks.labels, padded, landmarks.placed))
    if suffix == ".json":
        points = [
            {"label": label} | ({"position": point} if placed else {"positionStatus": "undefined"})
            for label, point, placed in entries
        ]
        markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
        text = json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2, ensure_ascii=False)
    elif suffix == ".fcsv":
        text = (
            f"# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n# columns = {_FCSV_COLUMNS}\n"
        )
        text += table_text(
            [k + 1, *p, 0, 0, 0, 1, 1, 1, 0, label, "", ""] for k, (label, p, _) in enumerate(entries)
        )
    elif suffix in (".csv", ".tsv"):
        rows = [[label, *(point if placed else [""] * 3)] for label, point, placed in entries]
        text = table_text([["label", "l", "p", "s"], *rows], "," if suffix == ".csv" else "\t")
    else:
        text = f"point\n{len(padded)}\n" + table_text(landmarks.points.tolist(), " ")
    write_text(text.replace("\r\n", "\n"), path)


def _parse(text: str, suffix: str, name: str) -> ListedPoints:
    if suffix == ".json":
        return _parse_markups(text, name)
    if suffix == ".fcsv":
        return _parse_fcsv(text, name)
    if suffix == ".vtk":
        return _parse_vtk(text, name)
    if match := re.match(r"\s*(point|index)\s+(\d+)[ \t]*\n", text, re.IGNORECASE):
        points = parse_columns(
            "\n" * match[0].count("\n") + text[match.end() :].replace("\t", " "), name, False
        ).points
        if len(points) != int(match[2]):
            raise RegistrationError(
                f"{name} announces {match[2]} points and lists {len(points)}: correct it."
            )
        return ListedPoints(points, [], "lps" if match[1].lower() == "point" else "voxel")
    if outputs := re.findall(r"; OutputPoint = \[(.*?)\]", text):  # as transformix writes them
        return ListedPoints(parse_columns("\n".join(map(str.strip, outputs)), name, False).points, [], "lps")
    return parse_table(text, name)


def _parse_markups(text: str, name: str) -> ListedPoints:
    try:
        markups = json.loads(text)["markups"]
        if len(markups) != 1:
            raise RegistrationError(f"{name} holds {len(markups)} point lists: save one list to a file.")
        units, entries = markups[0].get("coordinateUnits", "mm"), markups[0].get("controlPoints", [])
        scale = _MILLIMETRES[units if isinstance(units, str) else units[0]]
        points = [
            [scale * float(value) for value in entry["position"]]
            if "position" in entry and entry.get("positionStatus", "defined") == "defined"
            else [math.nan] * 3
            for entry in entries
        ]
        labels = [entry.get("label") or "" for entry in entries]
        return ListedPoints(points, labels, markups[0].get("coordinateSystem", "LPS").lower())
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RegistrationError(
            f"{name} is no valid markups file ({type(error).__name__}: {error}): save it again from Slicer."
        ) from None


def _parse_fcsv(text: str, name: str) -> ListedPoints:
    comments = re.findall(r'^\W*#\s*(\w+)\s*=\s*(.*?)[",;\s]*$', text, re.MULTILINE)
    fields = {key.lower(): value.lower() for key, value in comments}
    if "columns" not in fields and "coordinatesystem" not in fields:
        return parse_table(text, name)
    header = re.split(r'[",;\s]+', fields.get("columns", _FCSV_COLUMNS))
    if not {"x", "y", "z"} <= set(header):
        raise RegistrationError(f"{name} has no columns x, y and z: save it again from Slicer.")
    delimiter = next((mark for mark in ";\t" if mark in fields.get("columns", "")), ",")
    rows = [row for row in split_rows(text, delimiter, name) if not row.cells[0].startswith("#")]
    points = read_coordinates(rows, [header.index(axis) for axis in "xyz"], name)
    for k, row in enumerate(rows):
        if row.cell(len(header)) in ("0", "1", "3"):  # Slicer 5 appends a status, in which 2 is "defined"
            points[k] = [math.nan] * 3
    labels = [row.cell(header.index("label") if "label" in header else None) for row in rows]
    system = fields.get("coordinatesystem", "ras")  # the format knew only RAS before it had this field
    return ListedPoints(points, labels, _FCSV_SYSTEMS.get(system, system))


def _parse_vtk(text: str, name: str) -> ListedPoints:
    match = re.search(r"^ASCII\s.*?^POINTS +(\d+) +\w+([-+\d.eE\s]*)", text, re.MULTILINE | re.DOTALL)
    try:
        points = np.array(match[2].split(), float).reshape(int(match[1]), 3).tolist() if match else []
    except ValueError:
        raise RegistrationError(
            f"{name} lacks some of the points that it announces: export it again."
        ) from None
    space = re.search("SPACE=(LPS|RAS)", text)
    return ListedPoints(points, [], space[1].lower() if space else None)
