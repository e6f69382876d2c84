"""The expected error, from the Logic and the panel."""

import threading

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

import nonrigid
from extension import scenes as s
from nonrigid.images.image import Image
from NonrigidLib.tasks import uncertainty
from slicer_host import application, toolkit

PEAK = (20, 30, 14)


@pytest.fixture
def estimates(monkeypatch):
    """In place of the second registration: 2 mm, with one peak in the head and a higher one in the air."""
    calls = []

    def estimate(inputs, transform, settings):
        calls.append(inputs)
        grid = inputs.channels[0][0].image.grid
        array = np.full(grid.shape, 2, np.float32)
        array[PEAK], array[1, 1, 1] = 7, 30
        return Image(array, grid)

    monkeypatch.setattr(uncertainty, "expected_error", estimate)
    return calls


def test_itIsTheEnginesAlsoUnderAParentAndAfterReopening(logic, tmp_path):
    made, away = s.phantom(), s.motion((0, 0, 90), (200, 0, 0))
    pair = s.addPair(movingMotion=away)
    s.put(pair.moving, s.addLinear(np.linalg.inv(away)))
    mask = s.addImage(made.fixed_labels, kind="LabelMapVolume")
    result = logic.register(pair.fixed, pair.moving, fixedMask=mask, preset="fast")
    direct = nonrigid.register(made.fixed, made.moving, fixed_mask=made.fixed_labels, preset="fast")
    logic.showRegistered(result.transformNode)
    s.reloadScene(tmp_path)
    volume = logic.computeUncertainty(s.named("moving to fixed"), threads=1)
    wanted = sitk.GetArrayFromImage(direct.uncertainty())
    assert np.abs(s.voxels(volume) - wanted).mean() < 0.05 * wanted.mean()
    assert s.matrixOf(volume) == pytest.approx(s.matrixOf(s.named("fixed")))
    assert volume.GetVoxelValueUnits().GetCodeValue() == "mm" and result._inputs is None


def test_itIsKeptUntilTheTransformOrTheVoxelsChange(logic, estimates, tmp_path):
    pair = s.addPair()
    result = logic.register(pair.fixed, pair.moving, preset="fast", bspline=False)
    logic.computeUncertainty(result.transformNode)
    assert sitk.GetArrayFromImage(result.uncertainty())[PEAK] == 7
    s.reloadScene(tmp_path)
    node = s.named("moving to fixed")
    volume = logic.computeUncertainty(node)
    assert len(estimates) == 1 and logic.evaluate(node).uncertainty.array[PEAK] == 7
    s.voxels(s.named("moving"))[10:20] = 0
    assert logic.evaluate(node).uncertainty is None
    assert logic.computeUncertainty(node) is volume and len(estimates) == 2
    logic.correct(node, s.addPoints([(70, 70, 70)]), s.addPoints([(70, 70, 71)]))
    assert logic.evaluate(node).uncertainty is None
    logic.computeUncertainty(node)
    assert len(estimates[2].channels[0][1].guides) == 1
    node.Inverse()
    assert logic.evaluate(node).uncertainty is None


def test_anOverwrittenResultHasNone(logic):
    pair = s.addPair()
    result = logic.register(pair.fixed, pair.moving, preset="fast", bspline=False)
    result.transformNode.Inverse()
    with pytest.raises(nonrigid.RegistrationError, match="no longer holds"):
        result.uncertainty()


def test_thePanelJumpsToTheLeastCertainPlaceInTheBodyAndReportsIt(panel, estimates, tmp_path):
    pair, made = s.choosePair(panel, s.addPair()), s.phantom()
    labels = [s.addImage(image, kind="LabelMapVolume") for image in (made.fixed_labels, made.moving_labels)]
    s.choose(panel, transform=s.addLinear(np.eye(4)), fixedLabels=labels[0], movingLabels=labels[1])
    panel.controls["estimateUncertainty"].checked = True
    s.press(panel, "evaluate")
    assert "uncertainty mean 2.0" in panel.sections["quality"].tables["overlapTable"].text
    s.press(panel, "jumpToLeastCertain")
    wanted = s.moved(s.matrixOf(pair.fixed), np.array(PEAK[::-1]))
    for view in s.views():
        matrix = slicer.util.arrayFromVTKMatrix(view.GetSliceNode().GetSliceToRAS())
        assert matrix[:3, 3] == pytest.approx(wanted)
    shown = s.views()[0].GetForegroundLayer().GetVolumeNode()
    assert slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(shown).GetTitleText() == "Uncertainty (mm)"
    assert "7.0 mm" in s.said(panel, "result")[1]
    panel.controls["estimateUncertainty"].checked = False
    toolkit.dialogAnswers.append(tmp_path / "report.html")
    s.press(panel, "saveReport")
    assert "Greatest uncertainty" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(estimates) == 1


def test_theJumpStaysWithinTheFixedMask(logic, estimates):
    pair, array = s.addPair(), np.zeros(s.phantom().fixed.grid.shape, np.uint8)
    array[PEAK[0] + 2 :] = 1
    mask = s.addVolume(array, s.matrixOf(pair.fixed), kind="LabelMapVolume")
    node = logic.register(pair.fixed, pair.moving, fixedMask=mask, preset="fast", bspline=False).transformNode
    assert logic.jumpToLeastCertain(node).uncertainty == 2


def test_cancellingLeavesTheSceneAsItWas(panel, monkeypatch):
    s.choosePair(panel, s.addPair())
    s.choose(panel, transform=s.addLinear(np.eye(4)))
    reached, resume, ended, real = threading.Event(), threading.Event(), [], uncertainty.expected_error

    def held(*arguments):
        reached.set()
        assert resume.wait(60)
        ended.append(real(*arguments))

    monkeypatch.setattr(uncertainty, "expected_error", held)
    before = s.nodeIDs()
    panel.controls["uncertainty"].click()
    application.runEventLoop(reached.is_set)
    panel.sections["result"].status.cancelButton.click()
    resume.set()
    s.finish(panel)
    assert "Cancelled" in s.said(panel, "result")[1] and s.nodeIDs() == before and not ended


def test_thePlacesOfAVerdictAreKeptAndVisitedInTurn(panel, monkeypatch, tmp_path):
    verdict = nonrigid.Verdict("warning", ("Look there.",), 1.0, 0.5, ((1.0, 2.0, 3.0), (-9.0, 8.0, 7.0)))
    monkeypatch.setattr("nonrigid.api.run.verdict_on", lambda *_: verdict)
    s.choosePair(panel, s.addPair())
    panel.controls["preset"].currentIndex, panel.controls["bspline"].checked = 1, False
    s.press(panel, "apply")
    s.reloadScene(tmp_path)
    assert panel.logic.summarize(s.named("moving to fixed")).result.verdict == verdict
    for place in ((-1, -2, 3), (9, -8, 7), (-1, -2, 3)):
        s.press(panel, "jumpToDoubt")
        matrix = slicer.util.arrayFromVTKMatrix(s.views()[0].GetSliceNode().GetSliceToRAS())
        assert matrix[:3, 3] == pytest.approx(place)
