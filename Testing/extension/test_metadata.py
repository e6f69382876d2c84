"""Outputs keep what their values mean, and whose they are."""

import numpy as np
import pytest
import slicer
import vtk

from extension import scenes as s
from nonrigid import RegistrationError

FAST = {"preset": "fast", "bspline": False}


def asDose(volume):
    units = slicer.vtkCodedEntry()
    units.SetValueSchemeMeaning("Gy", "UCUM", "gray")
    volume.SetVoxelValueUnits(units)
    volume.SetAttribute("DicomRtImport.DoseVolume", "1")
    volume.SetAttribute("DICOM.instanceUIDs", "1.2.3")
    return volume


def meaningOf(volume):
    units = volume.GetVoxelValueUnits()
    return units and units.GetCodeValue(), *map(
        volume.GetAttribute, ("DicomRtImport.DoseVolume", "DICOM.instanceUIDs")
    )


def copies(motion=None):
    return s.addImage(s.phantom().fixed, "fixed"), s.addImage(s.phantom().fixed, "moving", motion=motion)


def test_aDoseStaysADoseAndAReusedOutputDoesNot(logic):
    fixed, moving = copies()
    result = logic.register(fixed, asDose(moving), outputVolume=True, **FAST)
    for output in (result.volumeNode, logic.carry(moving, result.transformNode)):
        assert meaningOf(output) == ("Gy", "1", None)
    logic.register(moving, fixed, outputVolume=result.volumeNode, **FAST)
    assert meaningOf(result.volumeNode) == (None, None, None)


@pytest.mark.parametrize("how", ["register", "carry"])
def test_diffusionGradientsTurnWithTheVolume(logic, how):
    turn, frame = s.motion((10, -20, 25)), s.motion((0, 0, 90))
    fixed, moving = copies(turn)
    dwi = s.addVolume(
        np.stack([s.voxels(moving)] * 5, -1), s.matrixOf(moving), kind="DiffusionWeightedVolume"
    )
    gradients = np.vstack([np.zeros((2, 3)), np.eye(3)])
    dwi.SetNumberOfGradients(5)
    for row, gradient in enumerate(gradients):
        dwi.SetDiffusionGradient(row, gradient)
        dwi.SetBValue(row, 300 * row)
    dwi.SetMeasurementFrameMatrix(slicer.util.vtkMatrixFromArray(frame))
    if how == "carry":
        output = logic.carry(dwi, s.addLinear(np.linalg.inv(turn)), reference=fixed)
    else:
        with pytest.raises(RegistrationError, match="cannot hold"):
            logic.register(fixed, dwi, outputVolume=s.add("ScalarVolume"))
        output = logic.register(fixed, dwi, outputVolume=True, **FAST).volumeNode
    matrix = vtk.vtkMatrix4x4()
    output.GetMeasurementFrameMatrix(matrix)
    assert slicer.util.arrayFromVTKMatrix(matrix) == pytest.approx(np.linalg.inv(turn) @ frame, abs=0.01)
    assert [output.GetBValue(row) for row in range(5)] == [0, 300, 600, 900, 1200]
    assert [list(output.GetDiffusionGradients().GetTuple3(row)) for row in range(5)] == gradients.tolist()


def test_outputsAreFiledInTheirSourcesStudy(logic):
    (fixed, moving), tree = copies(), slicer.mrmlScene.GetSubjectHierarchyNode()
    points = s.addPoints(np.eye(3))
    patient = tree.CreateSubjectItem(tree.GetSceneItemID(), "patient")
    first, second = (tree.CreateStudyItem(patient, name) for name in ("planning", "follow-up"))
    for study, node in ((first, fixed), (second, moving), (second, points)):
        tree.CreateItem(study, node)
    result = logic.register(fixed, moving, outputVolume=True, **FAST)
    node = result.transformNode
    outputs = [result.volumeNode, node, logic.carry(points, node), logic.createInverse(node)]
    studies = [
        tree.GetItemParent(tree.GetItemByDataNode(n)) for n in [*outputs, logic.evaluate(node).jacobianVolume]
    ]
    assert studies == [second] * 4 + [first]


def test_framesKeepTheirTimesAndUnits(logic):
    sequence, frame = s.add("Sequence"), copies()[0]
    sequence.SetAttribute("MultiVolume.FrameLabels", "0,40")
    for time in ("0", "40"):
        frame.SetAttribute("AcquisitionTime", time)
        asDose(sequence.SetDataNodeAtValue(frame, time))
    output = logic.registerSequence(sequence, outputVolumes=True, **FAST).volumeSequence
    assert output.GetAttribute("MultiVolume.FrameLabels") == "0,40"
    assert [output.GetNthDataNode(row).GetAttribute("AcquisitionTime") for row in range(2)] == ["0", "40"]
    assert meaningOf(output.GetNthDataNode(1)) == ("Gy", "1", None)


def test_smallLesionsInAScalarVolumeAreNotBlended(logic):
    lesions = np.zeros((40, 40, 40), np.int16)
    for number, (i, j, k) in enumerate(np.ndindex(3, 3, 3), 1):
        lesions[8 + 10 * i : 10 + 10 * i, 8 + 10 * j : 10 + 10 * j, 8 + 10 * k : 10 + 10 * k] = 10 * number
    volume = s.addVolume(lesions, np.eye(4))
    carried = logic.carry(volume, s.addLinear(s.motion(shift=(0.3, 0.4, 0.2))), reference=volume)
    assert np.array_equal(s.voxels(carried), lesions)
