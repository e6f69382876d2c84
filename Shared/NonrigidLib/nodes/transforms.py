"""VTK transforms to and from the engine's chains. A node's FromParent is the fixed-to-moving map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from scipy.linalg import orthogonal_procrustes
from vtk.util import numpy_support

from nonrigid.errors import RegistrationError
from nonrigid.images.grid import Grid
from nonrigid.parallel import parallel_map, spans
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.chain import Transform
from nonrigid.transforms.field import DisplacementField
from nonrigid.transforms.spline import ZERO_LAYERS, Spline
from nonrigid.transforms.step import Inverse, Step

from ..scene import Node
from .geometry import FLIP, affineFromMatrix, arrayOf, directionMatrix, imageDataOf, matrixFromAffine

_POINTS_PER_CALL = 4096  # VTK holds the GIL throughout a call
_MIDDLE = np.indices((5, 5, 5)).reshape(3, -1).T / 8 - 0.25


@dataclass(frozen=True, eq=False)
class VtkStep(Step):
    """A private copy of a warp that only VTK evaluates as Slicer does, such as a grid or a thin plate."""

    warp: vtk.vtkAbstractTransform

    @property
    def ndim(self) -> int:
        return 3

    def map_points(self, points: np.ndarray) -> np.ndarray:
        def mapSpan(span: slice) -> np.ndarray:
            source, target = vtk.vtkPoints(), vtk.vtkPoints()
            source.SetData(numpy_support.numpy_to_vtk(points[span] * FLIP, deep=True))
            target.SetDataTypeToDouble()
            self.warp.TransformPoints(source, target)
            return numpy_support.vtk_to_numpy(target.GetData()) * FLIP

        return (
            np.concatenate(parallel_map(mapSpan, spans(len(points), _POINTS_PER_CALL)))
            if len(points)
            else points
        )

    def inverse(self) -> VtkStep:
        return VtkStep(self.warp.GetInverse())


def fromVtk(transform: vtk.vtkAbstractTransform | None) -> Transform:
    """A copy that later changes to `transform` do not reach."""
    parts = vtk.vtkCollection()
    slicer.vtkMRMLTransformNode.FlattenGeneralTransform(parts, transform)
    steps = [_step(part) for part in parts]
    return Transform(*steps) if steps else Transform.identity(3)


def toVtk(transform: Transform) -> vtk.vtkAbstractTransform:
    parts = [_vtkPart(step) for step in transform.steps]
    if len(parts) == 1:
        return parts[0]
    chain = vtk.vtkGeneralTransform()
    chain.PostMultiply()
    for part in parts:
        chain.Concatenate(part)
    return chain


def storeTransform(node: Node, transform: Transform) -> None:
    if transform.linear:  # as a plain ToParent matrix, which the Transforms module's sliders can edit
        node.SetAndObserveTransformToParent(toVtk(transform.inverse()))
    else:
        node.SetAndObserveTransformFromParent(toVtk(transform))


def transformClass(transform: Transform) -> str:
    return "vtkMRMLLinearTransformNode" if transform.linear else "vtkMRMLTransformNode"


def rigidPart(transform: Transform, grid: Grid) -> Affine:
    """The rigid map nearest to `transform` over the middle of `grid`, where the anatomy is."""
    shape = np.array(grid.shape)
    points = grid.to_world((shape - 1) / 2 + shape * _MIDDLE)
    mapped = transform.map_points(points)
    rotation = orthogonal_procrustes(points - points.mean(axis=0), mapped - mapped.mean(axis=0))[0].T
    return Affine.taking(points.mean(axis=0), mapped.mean(axis=0), rotation)


def _step(part: vtk.vtkAbstractTransform) -> Step:
    part.Update()
    if part.IsA("vtkLinearTransform"):
        return affineFromMatrix(part.GetMatrix())
    if _isPlainSpline(part):
        return _spline(part).inverse() if part.GetInverseFlag() else _spline(part)
    return VtkStep(_copied(part))


def _isPlainSpline(part: vtk.vtkAbstractTransform) -> bool:
    if not part.IsA("vtkOrientedBSplineTransform") or part.GetCoefficientData() is None:
        return False
    bulk, data = part.GetBulkTransformMatrix(), part.GetCoefficientData()
    return (
        part.GetBorderModeAsString() == "Zero"
        and (bulk is None or bulk.IsIdentity())
        and min(data.GetDimensions()) >= 4
        and data.GetExtent()[::2] == (0, 0, 0)
    )


def _spline(part: vtk.vtkAbstractTransform) -> Spline:
    data, direction = part.GetCoefficientData(), part.GetGridDirectionMatrix()
    columns = slicer.util.arrayFromVTKMatrix(direction)[:3, :3] if direction else np.eye(3)
    axes = (FLIP[:, None] * columns * data.GetSpacing())[:, ::-1]
    vectors = np.moveaxis(arrayOf(data) * FLIP * part.GetDisplacementScale(), -1, 0)
    # Slicer fades a spline out beyond its grid, where ITK cuts it off. Layers of zeros make them agree.
    margins = [ZERO_LAYERS * _reachesEdge(vectors, axis) for axis in (1, 2, 3)]
    vectors = np.pad(vectors, [(0, 0), *zip(margins, margins)])
    return Spline(vectors, Grid(vectors.shape[1:], axes, FLIP * data.GetOrigin() - axes @ margins))


def _reachesEdge(vectors: np.ndarray, axis: int) -> bool:
    ofOneSlice = vectors.shape[axis] == 4 and not np.diff(vectors, axis=axis).any()
    return not ofOneSlice and bool(vectors.take(range(-ZERO_LAYERS, ZERO_LAYERS), axis).any())


def _vtkPart(step: Step) -> vtk.vtkAbstractTransform:
    if isinstance(step, Affine):
        part = vtk.vtkTransform()
        part.SetMatrix(matrixFromAffine(step))
    elif isinstance(step, Spline):
        part = slicer.vtkOrientedBSplineTransform()
        part.SetCoefficientData(_vectorData(np.moveaxis(step.coefficients, 0, -1).astype(float), step.grid))
        part.SetGridDirectionMatrix(directionMatrix(step.grid))
        part.SetBorderModeToZero()  # the only mode that survives saving
    elif isinstance(step, DisplacementField):
        part = slicer.vtkOrientedGridTransform()
        part.SetDisplacementGridData(_vectorData(step.vectors, step.grid))
        part.SetGridDirectionMatrix(directionMatrix(step.grid))
        part.SetInterpolationModeToCubic()  # as it will be once saved and loaded
    elif isinstance(step, Inverse):
        part = _vtkPart(step.forward)
        part.Inverse()
    elif isinstance(step, VtkStep):
        part = _copied(step.warp)
    else:
        raise RegistrationError(
            "A transform has no form in Slicer: convert it to a displacement field first."
        )
    part.Update()
    return part


def _vectorData(vectors: np.ndarray, grid: Grid) -> vtk.vtkImageData:
    data = imageDataOf(vectors)
    arrayOf(data)[..., :2] *= -1
    data.SetOrigin(FLIP * grid.origin)
    data.SetSpacing(grid.spacing[::-1])
    return data


def _copied(warp: vtk.vtkAbstractTransform) -> vtk.vtkAbstractTransform:
    warp.Update()
    copy = warp.NewInstance()
    slicer.vtkMRMLTransformNode.DeepCopyTransform(copy, warp)
    copy.Update()
    return copy
