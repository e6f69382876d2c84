"""Register every frame of a volume sequence to one of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import slicer

import nonrigid
from nonrigid.api.result import Result
from nonrigid.errors import RegistrationError

from ..nodes.frames import fromWorld, toWorld
from ..nodes.metadata import fileBeside, inheritAttributes
from ..nodes.regions import maskOf
from ..nodes.transforms import storeTransform
from ..nodes.volumes import Pixels, Placed, imageOf, interpolationFor
from ..record import Record
from ..scene import Node, addNode, copyDisplay, idOf, nodesOf, require, reusedOrAdded
from .history import factsOf
from .task import Control, Task


@dataclass(frozen=True)
class SequenceResult:
    """`results` has one entry for each frame. `browserNode` plays the input and the outputs together."""

    results: list[Result]
    transformSequence: Node
    volumeSequence: Node
    browserNode: Node


class SequenceRegistration(Task):
    """The arguments are those of `RegistrationLogic.registerSequence`."""

    def __init__(
        self,
        sequence: Node,
        reference: int = 0,
        outputTransforms: Node = None,
        outputVolumes: Node = None,
        *,
        fixedMask: Node = None,
        fixedSegment: str | None = None,
        **options: Any,
    ) -> None:
        self.inputs = (sequence,)
        name = require(sequence, "vtkMRMLSequenceNode", "The sequence", "a sequence of volumes")
        count = sequence.GetNumberOfDataNodes()
        if count < 2:
            raise RegistrationError(f"{name} has {count} frames: choose a sequence with two or more.")
        if reference not in range(count):
            raise RegistrationError(
                f"The reference frame is {reference}: give a number from 0 to {count - 1}."
            )
        self._nodes = [sequence.GetNthDataNode(i) for i in range(count)]
        self._frames = [imageOf(node, f"Frame {i}") for i, node in enumerate(self._nodes)]
        self._indexValues = [sequence.GetNthIndexValue(i) for i in range(count)]
        _checkOutputs(sequence, outputTransforms, outputVolumes)
        self._outputTransforms, self._outputVolumes = outputTransforms, outputVolumes
        self._reference, self._options = reference, options
        self._interpolation = interpolationFor(self._nodes[0])

        browser = _browserOf(sequence)
        self._parent = _parentOfFrames(browser.GetProxyNode(sequence) if browser else None, browser)
        self._mask = None
        if fixedMask is not None:
            self._mask = Placed(maskOf(fixedMask, fixedSegment, "The fixed mask"), toWorld(fixedMask))
            if self._parent:
                self._mask = self._mask.then(fromWorld(self._parent))

    def compute(self, control: Control) -> None:
        mask = {"fixed_mask": self._mask.labels()} if self._mask else {}
        options: dict[str, Any] = vars(control) | self._options | mask
        self._results = nonrigid.register_sequence(self._frames, self._reference, **options)
        self._pixels = [
            Pixels.resampled(frame, result.transform, result.fixed_grid, self._interpolation)
            for frame, result in zip(self._frames if self._outputVolumes else [], self._results)
        ]

    def store(self) -> SequenceResult:
        [sequence] = self.inputs
        browser = _browserOf(sequence) or addNode(
            "vtkMRMLSequenceBrowserNode", f"{sequence.GetName()} browser"
        )
        modifying = browser.StartModify()  # the browser copies a frame to each proxy whenever it changes
        browser.AddSynchronizedSequenceNode(sequence)
        transforms, items = self._sequenceOf(
            self._outputTransforms, "transforms", slicer.vtkMRMLTransformNode()
        )
        for item, result in zip(items, self._results):
            storeTransform(item, result.transform)
            Record.write(item, factsOf(result))
        volumes = None
        if self._pixels:
            volumes, items = self._sequenceOf(self._outputVolumes, "registered", self._nodes[0].NewInstance())
            inheritAttributes(sequence, volumes)
            for item, pixels, frame in zip(items, self._pixels, self._nodes):
                pixels.fill(item, frame)
        for output in filter(None, (transforms, volumes)):
            browser.AddSynchronizedSequenceNode(output)
            proxy = browser.GetProxyNode(output) or browser.AddProxyNode(output.GetNthDataNode(0), output)
            proxy.SetAndObserveTransformNodeID(idOf(self._parent))
            fileBeside(proxy, browser.GetProxyNode(sequence))
        browser.Modified()
        browser.EndModify(modifying)
        if volumes:
            copyDisplay(browser.GetProxyNode(sequence) or self._nodes[0], browser.GetProxyNode(volumes))
        return SequenceResult(self._results, transforms, volumes, browser)

    def _sequenceOf(self, output: Node, suffix: str, blank: Node) -> tuple[Node, list[Node]]:
        """A sequence with the input's index, and its items, which are blank so that no voxel is copied."""
        [sequence] = self.inputs
        output = reusedOrAdded(output, "vtkMRMLSequenceNode", f"{sequence.GetName()} {suffix}")
        modifying = output.StartModify()
        output.RemoveAllDataNodes()
        output.SetIndexName(sequence.GetIndexName())
        output.SetIndexUnit(sequence.GetIndexUnit())
        output.SetIndexType(sequence.GetIndexType())
        output.SetNumericIndexValueTolerance(sequence.GetNumericIndexValueTolerance())
        blank.SetName(output.GetName())
        items = [output.SetDataNodeAtValue(blank, value) for value in self._indexValues]
        output.EndModify(modifying)
        return output, items


def _parentOfFrames(proxy: Node, browser: Node) -> Node:
    """What places the frames in the world, looking past the transforms of an earlier run."""
    parent = proxy.GetParentTransformNode() if proxy else None
    if parent and Record.of(parent) and browser.IsProxyNodeID(parent.GetID()):
        return parent.GetParentTransformNode()
    return parent


def _browserOf(sequence: Node) -> Node:
    browsers = nodesOf("vtkMRMLSequenceBrowserNode")
    return next((b for b in browsers if b.IsSynchronizedSequenceNode(sequence, True)), None)


def _checkOutputs(sequence: Node, transforms: Node, volumes: Node) -> None:
    taken = [sequence]
    for output, className in ((transforms, "vtkMRMLTransformNode"), (volumes, "vtkMRMLVolumeNode")):
        if output not in (None, True, False):
            name = require(output, "vtkMRMLSequenceNode", "The output sequence", "a sequence")
            if output in taken or (
                output.GetNumberOfDataNodes() and not output.GetNthDataNode(0).IsA(className)
            ):
                raise RegistrationError(f"{name} holds other data, which would be lost: create a new one.")
            taken.append(output)
