"""What users saved with a released version opens whole."""

import json
from pathlib import Path

import pytest

from extension import scenes as s
from slicer_host import application

# Saved from the PSR panel of 0.2.0: the phantom at size 32, under a parent, after Train and Apply.
SCENE = Path(__file__).parent / "stored" / "scene-0.2.0.mrb"
ERROR_BEFORE, ERROR_AFTER = 6.9406408, 1.5450836  # mm, as that version gave them


@pytest.fixture
def panel(openPanel):
    opened = openPanel("PSRRegistration")
    application.loadScene(SCENE)
    return opened


def test_choicesSettingsAndFiltersReturn(panel):
    controls = panel.controls
    roles = ("fixedVolume", "movingVolume", "outputTransform", "movingLandmarks")
    names = [controls[role].currentNode().GetName() for role in roles]
    assert names == ["fixed", "moving", "moving to fixed", "moving points"]
    assert [controls[name].value for name in ("smoothness", "grid_spacing", "first_filters")] == [2.5, 50, 4]
    assert controls["preset"].currentText == "Fast" and not controls["resample"].checked
    stored = json.loads(panel.logic.getParameterNode().GetParameter("filters"))["bank"]
    assert panel.logic.storedFilters().first.tolist() == stored["first"] and len(stored["first"]) == 4
    assert panel.sections["filters"].source.text == "Trained on 2 volumes"


def test_theResultKeepsItsRecord(panel, tmp_path):
    node, logic = s.named("moving to fixed"), panel.logic
    facts = json.loads(node.GetAttribute("NonrigidRegistration.Record"))
    landmarks = {"fixedLandmarks": s.named("fixed points"), "movingLandmarks": s.named("moving points")}
    quality = logic.evaluate(node, **landmarks)
    assert (quality.tre_before.mean, quality.tre.mean) == pytest.approx((ERROR_BEFORE, ERROR_AFTER))
    assert facts["version"] == "0.2.0" and quality.verdict.match == facts["verdict"]["match"]
    assert vars(quality.result.settings).items() >= facts["settings"].items()
    assert [[level.stage, list(level.costs)] for level in quality.result.history] == facts["history"]
    logic.writeReport(tmp_path / "report.html", node, **landmarks)
    assert "Convergence" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_workGoesOnFromIt(panel):
    pair = s.Pair(*map(s.named, ("fixed", "moving", "fixed points", "moving points")))
    panel.controls["showRegistered"].checked = False
    s.finish(panel)
    assert (
        pair.moving.GetParentTransformNode()
        is pair.movingPoints.GetParentTransformNode()
        is s.named("parent")
    )
    s.press(panel, "apply")
    assert pair.moving.GetParentTransformNode() is s.named("moving to fixed")
    assert pair.error(s.named("moving to fixed")) < 0.4 * ERROR_BEFORE  # the voxels are 7 mm
