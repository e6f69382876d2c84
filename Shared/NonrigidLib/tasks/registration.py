"""Register two volume nodes."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

import nonrigid
from nonrigid.api.result import Progress, Result
from nonrigid.landmarks import pair_landmarks
from nonrigid.parallel import workers
from nonrigid.transforms.chain import Transform

from ..nodes.frames import fromWorld, toFrameOf, toInputFrame, toWorld
from ..nodes.metadata import fileBeside
from ..nodes.points import landmarksOf
from ..nodes.regions import maskOf
from ..nodes.transforms import storeTransform, toVtk, transformClass
from ..nodes.volumes import Pixels, Placed, checkOutputVolume, displayed, interpolationFor
from ..record import OriginalPlacement, vacate
from ..scene import Node, require, reusedOrAdded
from .history import factsOf
from .task import Control, Task


@dataclass(frozen=True, eq=False)
class NodeResult(Result):
    """The engine's result, from the world to the moving volume's own coordinates, and its nodes."""

    transformNode: Node = None
    volumeNode: Node = None


class Registration(Task):
    """The arguments are those of `RegistrationLogic.register`."""

    def __init__(
        self,
        fixed: Node,
        moving: Node,
        outputTransform: Node = None,
        outputVolume: Node = None,
        *,
        fixedMask: Node = None,
        movingMask: Node = None,
        fixedSegment: str | None = None,
        movingSegment: str | None = None,
        initialTransform: Node = None,
        fixedGuides: Node = None,
        movingGuides: Node = None,
        **options: Any,
    ) -> None:
        self.inputs = (fixed, moving)
        self._fixed, self._moving = (
            displayed(fixed, "The fixed volume"),
            displayed(moving, "The moving volume"),
        )
        if outputTransform is not None:
            require(outputTransform, "vtkMRMLTransformNode", "The output transform", "a transform")
        checkOutputVolume(outputVolume, moving, [fixed, moving, fixedMask, movingMask])
        self._outputTransform, self._outputVolume = outputTransform, outputVolume
        self._companions = [movingMask, movingGuides]
        self._interpolation = interpolationFor(moving)
        self._original = OriginalPlacement(moving, outputTransform)
        self._options = options

        # The engine sees the moving volume as it is displayed, whole, however far that is from the fixed one.
        # A chosen start replaces a warp above the volume, which would otherwise be applied only to be undone.
        placement = self._moving.placement
        self._toEngine = placement if placement.linear or initialTransform is None else Transform.identity(3)
        if initialTransform is not None:
            require(initialTransform, "vtkMRMLTransformNode", "The initial transform", "a transform")
            start = fromWorld(initialTransform).then(toInputFrame(moving, initialTransform).inverse())
            options["initial_transform"] = start.then(self._toEngine)

        def movingSide(node: Node) -> Transform:
            return toFrameOf(node, moving).then(self._toEngine)

        self._masks = {
            key: Placed(maskOf(node, segment, role), place(node))
            for key, node, segment, role, place in (
                ("fixed_mask", fixedMask, fixedSegment, "The fixed mask", toWorld),
                ("moving_mask", movingMask, movingSegment, "The moving mask", movingSide),
            )
            if node is not None
        }
        if fixedGuides is not None or movingGuides is not None:
            pairs = pair_landmarks(
                landmarksOf(fixedGuides, "The fixed guide list", toWorld),
                landmarksOf(movingGuides, "The moving guide list", movingSide),
            )
            options["guides"] = (pairs.fixed, pairs.moving)

    def compute(self, control: Control) -> None:
        masks: dict[str, Any] = {key: mask.labels() for key, mask in self._masks.items()}
        result = nonrigid.register(
            self._fixed.intensities(),
            Placed(self._moving.image, self._toEngine).intensities(),
            **(vars(control) | self._options | masks),
        )
        self._result = dataclasses.replace(result, transform=result.transform.then(self._toEngine.inverse()))
        self._pixels = None
        if self._outputVolume:
            self._pixels = Pixels.resampled(
                self._moving.image, self._result.transform, result.fixed_grid, self._interpolation
            )

    def preview(self, progress: Progress) -> Any:
        """The result so far, as the output node's FromParent. Any thread may ask for it."""
        with workers(1):
            return toVtk(progress.transform().then(self._toEngine.inverse()))

    def store(self) -> NodeResult:
        fixed, moving = self.inputs
        transform = self._result.transform
        name = f"{moving.GetName()} to {fixed.GetName()}"
        node = reusedOrAdded(self._outputTransform, transformClass(transform), name)
        vacate(node, fixed, moving)
        node.SetAndObserveTransformNodeID(None)  # the result holds a copy of anything that was above it
        storeTransform(node, transform)
        record = self._original.record(node, factsOf(self._result) | {"guides": self._guides()})
        record.linkInputs(fixed, moving, self._companions)
        volume = self._pixels and self._pixels.store(
            self._outputVolume, f"{moving.GetName()} registered", moving
        )
        for output in filter(None, (node, volume)):
            fileBeside(output, moving, fixed)
        return NodeResult(**vars(self._result), transformNode=node, volumeNode=volume)

    def _guides(self) -> list[Any] | None:
        if self._options.get("guides") is None:
            return None
        fixedPoints, movingPoints = self._options["guides"]
        return [
            np.asarray(fixedPoints, float).tolist(),
            self._toEngine.inverse().map_points(movingPoints).tolist(),
        ]
