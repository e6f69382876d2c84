"""Builds and reads nodes with Slicer's own calls, so that no test relies on the conversion that it checks."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import slicer
import vtk
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import vtk_to_numpy

import nonrigid
from slicer_host import application

FLIP = np.array([-1.0, -1.0, 1.0])
SIZE = 48
GOOD = 1.5  # mm; a third of a voxel of the phantom, whose landmarks start 7 mm apart
phantom = cache(lambda size=SIZE: nonrigid.make_phantom(size))


def add(className, name="node"):
    return slicer.mrmlScene.AddNewNodeByClass(f"vtkMRML{className}Node", name)


def ijkToRAS(grid):
    matrix = np.eye(4)
    matrix[:3] = FLIP[:, None] * np.column_stack([grid.axes[:, ::-1], grid.origin])
    return matrix


def addVolume(array, matrix, name="volume", kind="ScalarVolume"):
    node = add(kind, name)
    slicer.util.updateVolumeFromArray(node, np.asarray(array))
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    node.CreateDefaultDisplayNodes()
    return node


def addImage(image, name="volume", kind="ScalarVolume", motion=None):
    return addVolume(
        image.array, (np.eye(4) if motion is None else motion) @ ijkToRAS(image.grid), name, kind
    )


def addPoints(points, name="points", labels=None):
    node = add("MarkupsFiducial", name)
    for number, point in enumerate(points):
        node.AddControlPoint(list(point), labels[number] if labels else f"P{number}")
    return node


def addSegmentation(labelMap, names, name="segmentation"):
    node = add("Segmentation", name)
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelMap, node)
    for index, title in enumerate(names):
        node.GetSegmentation().GetNthSegment(index).SetName(title)
    return node


def addLinear(matrix, name="linear", parent=None):
    node = add("LinearTransform", name)
    node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    return put(node, parent)


def addThinPlate(name="thin plate", size=6.0):
    rng = np.random.default_rng(3)
    source = np.array(np.meshgrid(*[[-110.0, 0.0, 110.0]] * 3)).reshape(3, -1).T
    warp = vtk.vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    warp.SetSourceLandmarks(_vtkPoints(source))
    warp.SetTargetLandmarks(_vtkPoints(source + size * rng.uniform(-1, 1, source.shape)))
    node = add("Transform", name)
    node.SetAndObserveTransformToParent(warp)
    return node


def addAcquisition(volume, slides):
    """As DICOM import makes one: a ToParent grid that moves each slice of `volume` by its row of `slides`."""
    (columns, rows, slices), data = volume.GetImageData().GetDimensions(), vtk.vtkImageData()
    data.SetDimensions(2, 2, slices)
    data.SetOrigin(volume.GetOrigin())
    data.SetSpacing(np.multiply(volume.GetSpacing(), (columns, rows, 1)))
    data.AllocateScalars(vtk.VTK_DOUBLE, 3)
    vtk_to_numpy(data.GetPointData().GetScalars())[:] = np.repeat(slides, 4, axis=0)
    direction, grid = vtk.vtkMatrix4x4(), slicer.vtkOrientedGridTransform()
    volume.GetIJKToRASDirectionMatrix(direction)
    grid.SetGridDirectionMatrix(direction)
    grid.SetDisplacementGridData(data)
    node = add("GridTransform", "acquisition")
    node.SetAndObserveTransformToParent(grid)
    return node


def put(node, parent):
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)
    return node


def motion(degrees=(0, 0, 0), shift=(0, 0, 0), scale=1.0):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([scale * Rotation.from_euler("xyz", degrees, True).as_matrix(), shift])
    return matrix


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def through(transform, points):
    return np.array([transform.TransformDoublePoint(point) for point in points])


def fromWorld(node, points):
    transform = vtk.vtkGeneralTransform()
    node.GetTransformFromWorld(transform)
    return through(transform, points)


def localPoints(markups):
    return slicer.util.arrayFromMarkupsControlPoints(markups)


def worldPoints(markups):
    return slicer.util.arrayFromMarkupsControlPoints(markups, world=True)


def matrixOf(volume):
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def voxels(volume):
    return slicer.util.arrayFromVolume(volume)


def distances(first, second):
    return np.linalg.norm(first - second, axis=1)


def save(node, path):
    storage = node.CreateDefaultStorageNode()
    storage.UnRegister(None)
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return str(path)


def reloadScene(folder):
    application.saveScene(folder / "scene.mrb")
    application.loadScene(folder / "scene.mrb")


def views():
    """The red, yellow and green views' slice logics."""
    return list(slicer.app.layoutManager().mrmlSliceLogics())


def named(name):
    return slicer.mrmlScene.GetFirstNodeByName(name)


def nodeIDs():
    return {slicer.mrmlScene.GetNthNode(i).GetID() for i in range(slicer.mrmlScene.GetNumberOfNodes())}


@dataclass
class Pair:
    fixed: object
    moving: object
    fixedPoints: object
    movingPoints: object

    def gap(self):
        """Between the landmarks as they are displayed."""
        return distances(worldPoints(self.fixedPoints), worldPoints(self.movingPoints)).mean()

    def error(self, transformNode):
        """By VTK alone. The moving points must be stored in the moving volume's own coordinates."""
        return distances(
            fromWorld(transformNode, worldPoints(self.fixedPoints)), localPoints(self.movingPoints)
        ).mean()


def addPair(fixedMotion=None, movingMotion=None, size=SIZE):
    """The phantom, with each side's voxels and landmarks stored at another place."""
    made = phantom(size)
    first, second = (np.eye(4) if m is None else m for m in (fixedMotion, movingMotion))
    return Pair(
        addImage(made.fixed, "fixed", motion=first),
        addImage(made.moving, "moving", motion=second),
        addPoints(moved(first, FLIP * made.fixed_points), "fixed points"),
        addPoints(moved(second, FLIP * made.moving_points), "moving points"),
    )


def choose(panel, **nodes):
    for role, node in nodes.items():
        panel.controls[role].setCurrentNode(node)


def choosePair(panel, pair):
    choose(panel, fixedVolume=pair.fixed, movingVolume=pair.moving)
    choose(panel, fixedLandmarks=pair.fixedPoints, movingLandmarks=pair.movingPoints)
    return pair


def press(panel, name):
    """Click a button, and wait for any job that it starts."""
    assert panel.controls[name].enabled, panel.controls[name].toolTip
    panel.controls[name].click()
    finish(panel)


def finish(panel):
    application.runEventLoop(lambda: not panel.busy, pollMs=5)


def said(panel, section="register"):
    status = panel.sections[section].status
    return status.level, status.label.text


def _vtkPoints(array):
    points = vtk.vtkPoints()
    for point in array:
        points.InsertNextPoint(point)
    return points
