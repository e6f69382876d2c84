"""What the HTML report shows, and what it must not."""

import base64
import dataclasses
import html
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import nonrigid
from nonrigid.files.transforms import as_transform
from nonrigid.landmarks import Landmarks
from nonrigid.report.planes import cut_planes

MARKUP = '<script>alert("x")</script>'


def report(evaluation, **keywords):
    nonrigid.write_report("r.html", evaluation, **keywords)
    return Path("r.html").read_text(encoding="utf-8")


def tags_of(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_names_stay_text_and_nothing_else_is_loaded(solid):
    fixed = solid.fixed.to_sitk()
    fixed.SetMetaData("0010|0010", "Secret^Name")
    labels = [f"{MARKUP}{k}" for k in range(len(solid.fixed_points))]
    evaluation = nonrigid.evaluate(
        solid.transform, fixed, solid.moving,
        fixed_points=Landmarks.of(solid.fixed_points, labels),
        moving_points=Landmarks.of(solid.moving_points[1:], labels[1:]),
        fixed_labels={MARKUP: solid.fixed_labels}, moving_labels={MARKUP: solid.moving_labels},
    )  # fmt: skip
    page = report(evaluation, names={MARKUP: MARKUP})
    tags = tags_of(page)
    assert "script" not in dict(tags) and "Secret" not in page
    assert page.count(html.escape(MARKUP)) == len(labels) + 3
    links = [value for _, attributes in tags for key, value in attributes.items() if key in ("href", "src")]
    assert len(links) == 18 and all(link.startswith("data:image/png;base64,") for link in links)


def test_the_jacobian_picture_shows_growth_in_its_colour(flat):
    page = report(nonrigid.evaluate(sitk.ScaleTransform(2, [2, 1]), flat.fixed, flat.moving))
    Path("last.png").write_bytes(base64.b64decode(re.findall('base64,([^"]+)', page)[-1]))
    assert (sitk.GetArrayFromImage(sitk.ReadImage("last.png")) == (178, 24, 43)).all()


@pytest.mark.parametrize(
    ("errors", "tolerances", "headline"),
    [
        ((1, 1), {}, "within"),
        ((2.1, 2.1), {}, "outside"),
        ((5.1, 0), {}, "outside"),
        ((3, 3), {"mean_tolerance": 4}, "within"),
    ],
)
def test_landmarks_are_held_against_the_tolerances(flat, errors, tolerances, headline):
    moved = flat.moving_points.copy()
    moved[0, 0] += errors[0]
    moved[1:, 0] += errors[1]
    evaluation = nonrigid.evaluate(
        flat.transform, flat.fixed, flat.moving, fixed_points=flat.fixed_points, moving_points=moved
    )
    page = report(evaluation, **tolerances)
    assert f"Landmarks {headline} tolerance" in page
    assert page.count('<tr class="failed">') == (errors[0] > 5)


def test_planes_face_the_same_way_however_the_voxels_are_stored(solid):
    turned = nonrigid.Image.from_sitk(sitk.DICOMOrient(solid.fixed.to_sitk(), "ASR"))
    plain, other = (cut_planes(image, solid.moving, solid.transform, None) for image in (solid.fixed, turned))
    assert [(p.name, *p.left_and_top) for p in other] == [
        ("Axial", "R", "A"),
        ("Coronal", "R", "S"),
        ("Sagittal", "A", "S"),
    ]
    assert all(np.abs(a.fixed - b.fixed).max() < 0.02 for a, b in zip(plain, other))
    height, width = plain[2].fixed.shape
    nose = plain[2].fixed[:, : width // 12].mean(axis=1).argmax()
    assert nose > 0.55 * height


def test_a_single_sagittal_slice_gives_one_plane(solid):
    region = np.s_[:, :, 20:21]
    (plane,) = cut_planes(
        solid.fixed.crop(region), solid.moving.crop(region), nonrigid.Transform.identity(3), None
    )
    assert plane.name == "Sagittal" and np.isfinite(plane.after).all()


def test_the_command_in_the_report_repeats_the_run(cli, flat):
    result = nonrigid.register(flat.fixed, flat.moving, preset="fast", alpha=1.3, affine=False)
    page = report(nonrigid.evaluate(dataclasses.replace(result, stopped_early=True), flat.fixed, flat.moving))
    assert "Stopped early" in page and page.count('class="cost"') == len(result.history)
    options = re.search("<pre>nonrigid register FIXED MOVING (.*?)</pre>", page)[1]
    assert cli(f"register fixed.nrrd moving.nrrd {options} --output-transform t.h5").status == 0
    assert np.allclose(
        *(t.map_points(flat.fixed_points) for t in (as_transform("t.h5"), result.transform)), 0, 1e-9
    )
