"""What only the PSR module has: training, filter files and the representation."""

import numpy as np
import pytest

import nonrigid
from extension import scenes as s
from slicer_host import application, toolkit


def test_trainingAndRepresentationEqualThePythonCalls():
    logic = application.checkoutModule("PSRRegistration").PSRRegistrationLogic()
    pair, made = s.addPair(), s.phantom()
    bank = logic.train([pair.fixed, pair.moving], first_filters=4)
    assert bank.to_json() == nonrigid.train([made.fixed, made.moving], first_filters=4).to_json()
    parent = s.addLinear(s.motion((0, 30, 0)))
    node = logic.createRepresentation(s.put(pair.fixed, parent), filters=bank)
    assert np.array_equal(s.voxels(node), nonrigid.psr_image(made.fixed, bank).array)
    assert node.GetParentTransformNode() is parent
    assert s.matrixOf(node) == pytest.approx(s.matrixOf(pair.fixed))


def test_trainSaveLoadAndUse(openPanel, tmp_path, monkeypatch):
    panel, path = openPanel("PSRRegistration"), tmp_path / "filtres é 滤波.json"
    s.choosePair(panel, s.addPair())
    assert not panel.controls["saveFilters"].enabled
    s.press(panel, "trainFilters")
    toolkit.dialogAnswers.extend([path.with_suffix(""), "", path])
    s.press(panel, "saveFilters")
    s.press(panel, "clearFilters")
    s.press(panel, "loadFilters")  # the user cancels the dialog
    assert "pair" in panel.sections["filters"].source.text
    s.press(panel, "loadFilters")
    saved = nonrigid.FilterBank.from_json(path.read_text())
    path.unlink()
    s.reloadScene(tmp_path)
    seen, register = {}, nonrigid.register
    monkeypatch.setattr(
        nonrigid, "register", lambda *a, **options: seen.update(options) or register(*a, **options)
    )
    s.press(panel, "apply")
    assert s.said(panel)[0] == "ok" and seen["filters"].to_json() == saved.to_json()
    s.press(panel, "showMovingPSR")
    assert np.array_equal(
        s.voxels(s.named("moving PSR")), nonrigid.psr_responses(s.phantom().moving, saved).array
    )


def test_wrongFiltersAreExplained(openPanel, tmp_path):
    panel = openPanel("PSRRegistration")
    s.choosePair(panel, s.addPair())
    (tmp_path / "flat.json").write_text(nonrigid.train([nonrigid.make_phantom(64, ndim=2).fixed]).to_json())
    (tmp_path / "other.json").write_text("{}")
    toolkit.dialogAnswers.extend([tmp_path / "other.json", tmp_path / "flat.json"])
    s.press(panel, "loadFilters")
    assert s.said(panel, "filters")[0] == "failed" and "other.json" in s.said(panel, "filters")[1]
    s.press(panel, "loadFilters")
    s.press(panel, "apply")
    assert s.said(panel)[0] == "failed" and "2D" in s.said(panel)[1]
    panel.controls["patch_size"].value = 4
    assert "odd" in panel.controls["apply"].toolTip
