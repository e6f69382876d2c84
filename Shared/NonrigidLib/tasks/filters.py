"""PCANet filters learned from volume nodes, and the representation that they give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import nonrigid
from nonrigid.errors import RegistrationError
from nonrigid.measures.pcanet import FilterBank

from ..nodes.metadata import fileBeside
from ..nodes.volumes import Pixels, checkOutputVolume, displayed, imageOf
from ..scene import Node, idOf, reusedOrAdded
from .task import Control, Task


class Training(Task):
    def __init__(self, volumes: Sequence[Node], **options: Any) -> None:
        self.inputs = list(volumes)
        if not self.inputs:
            raise RegistrationError("There are no volumes to train on: choose at least one.")
        self._images = [displayed(volume, "The training volume") for volume in self.inputs]
        self._options = options

    def compute(self, control: Control) -> None:
        self._bank = nonrigid.train((image.intensities() for image in self._images), **self._options)

    def store(self) -> FilterBank:
        return self._bank


class Representation(Task):
    def __init__(
        self, volume: Node, outputVolume: Node = None, responses: bool = False, **options: Any
    ) -> None:
        self.inputs = (volume,)
        self._image = imageOf(volume, "The volume")
        checkOutputVolume(outputVolume, None, [volume])
        if outputVolume and outputVolume.IsA("vtkMRMLVectorVolumeNode") != responses:
            raise RegistrationError(
                "The output volume cannot hold this kind of result: let a new one be created."
            )
        self._output, self._options, self._responses = outputVolume, options, responses

    def compute(self, control: Control) -> None:
        represent = nonrigid.psr_responses if self._responses else nonrigid.psr_image
        self._pixels = Pixels.of(represent(self._image, **self._options))

    def store(self) -> Node:
        [volume] = self.inputs
        name, kind = f"{volume.GetName()} PSR", "Vector" if self._responses else "Scalar"
        node = self._pixels.store(reusedOrAdded(self._output, f"vtkMRML{kind}VolumeNode", name), name)
        node.SetAndObserveTransformNodeID(idOf(volume.GetParentTransformNode()))
        return fileBeside(node, volume)
