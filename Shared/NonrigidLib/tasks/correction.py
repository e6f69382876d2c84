"""Make a result meet its guiding landmarks, and change it nowhere else."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from scipy import ndimage

from nonrigid.api.result import Result
from nonrigid.api.verdicts import judge
from nonrigid.errors import RegistrationError
from nonrigid.settings import ABOUT, Settings
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.chain import Transform
from nonrigid.transforms.resampling import resample

from ..nodes.frames import fromWorld
from ..nodes.geometry import arrayOf
from ..nodes.points import attach
from ..nodes.volumes import Pixels, checksum, displayed, imageOf
from ..record import Record, fittingRecord
from ..scene import Node
from .history import guidesOf, recordedResult
from .inputs import Inputs
from .registration import NodeResult, Registration
from .task import Control

_MOST_VOXELS = 1_500_000
_NODES = 48  # along the longest side, for finding where a correction acts
_MOVED = 0.05  # voxels; a guide or a voxel that moves less counts as unmoved


def registering(
    fixed: Node, moving: Node, outputTransform: Node, outputVolume: Node, mayCorrect: bool, **options: Any
) -> Registration:
    """The arguments are those of `RegistrationLogic.register`."""
    given = Inputs.taken(fixed, moving, options)
    whole = Registration(given, outputTransform, outputVolume, **options)
    if mayCorrect and _onlyGuidesChanged(outputTransform, given, whole.guides() or [], options):
        return Correction(outputTransform, given.fixedGuides, given.movingGuides, outputVolume)
    return whole


class Correction(Registration):
    """One spline goes before the last whole run's transform. A further correction replaces that spline."""

    def __init__(
        self, transformNode: Node, fixedGuides: Node, movingGuides: Node, outputVolume: Node
    ) -> None:
        record = fittingRecord(transformNode)
        recorded = Inputs.recorded(record)
        if not (last := _lastResult(record, recorded)):
            raise RegistrationError(
                f'The transform "{transformNode.GetName()}" has been edited since it was made: '
                "register with it as the initial transform, and with the setting correct_only."
            )
        steps, decisions = record.facts.get("correction", (0, 0))
        self._base = dataclasses.replace(
            last,
            transform=Transform(*last.transform.steps[steps:]),
            decisions=last.decisions[: len(last.decisions) - decisions],
        )
        recorded = recorded.guidedBy(fixedGuides, movingGuides)
        # The images have no say in a correction, and the guiding structures are met already.
        used = dataclasses.replace(
            recorded,
            channels=(),
            fixedGuideLabels=None,
            movingGuideLabels=None,
            initialTransform=transformNode,
        )
        options = vars(last.settings) | {"correct_only": True}
        super().__init__(used, transformNode, outputVolume, **options)
        self._given, self._record = recorded, record
        self._last, self._lastVolume = last.transform, None
        if outputVolume not in (None, True, False) and outputVolume.GetImageData():
            self._lastVolume = imageOf(outputVolume, "The output volume")
        if "correction" in record.facts:  # the guides of the correction that is replaced leave no trace
            self._earlierGuides = guidesOf(transformNode, ["earlierGuides"])

    def store(self) -> NodeResult:
        if self._given.movingGuides and self._given.moving.GetParentTransformNode() == self._record.node:
            attach(self._given.movingGuides, self._given.moving)
        return dataclasses.replace(super().store(), corrected=True)

    def _start(self, initial: Node) -> Transform:
        return self._base.transform

    def _register(self, control: Control) -> Result:
        if not self._arguments.pairs:
            return self._uncorrected()
        result = super()._register(control)
        met = [each for each in result.decisions if each.choice == "met"]
        return dataclasses.replace(
            result,
            fixed_grid=self._base.fixed_grid,
            settings=self._base.settings,
            history=self._base.history,
            stopped_early=self._base.stopped_early,
            decisions=(*self._base.decisions, *met),
        )

    def _keywords(self) -> dict[str, Any]:
        """The images serve only for the verdict, which needs no more voxels than this."""
        keywords = super()._keywords()
        [fixed] = keywords["fixed"]
        spacing, strides = fixed.grid.spacing, np.ones(3, int)
        while fixed.grid.size / strides.prod() > _MOST_VOXELS:
            strides[np.where(np.greater(fixed.grid.shape, 1), spacing * strides, np.inf).argmin()] += 1
        return keywords | {"fixed": [fixed.crop(tuple(slice(None, None, n) for n in strides.tolist()))]}

    def _resampled(self) -> Pixels:
        """If the output volume still holds the last result, only the part that changes is made anew."""
        moving, last, grid = self._moving.image, self._lastVolume, self._result.fixed_grid
        kept = last and last.grid.matches(grid) and not last.is_vector
        if not (last and kept and checksum(moving.array, last.array) == self._record.facts.get("resampled")):
            return super()._resampled()
        transform, nodes = self._result.transform, grid.coarsened(grid.extent.max() / _NODES)
        shifts = moving.grid.to_index(transform.map_grid(nodes)) - moving.grid.to_index(
            self._last.map_grid(nodes)
        )
        changed = ndimage.maximum_filter(np.abs(shifts).max(axis=-1), 3) > _MOVED
        pixels = Pixels.of(last)
        for box in ndimage.find_objects(ndimage.label(changed)[0]):
            region = grid.region(nodes.crop(box).corners)
            arrayOf(pixels.data)[region] = resample(
                moving, transform, grid.crop(region), self._interpolation
            ).array
        return pixels

    def _uncorrected(self) -> Result:
        keywords, start = self._keywords(), self._options["initial_transform"]
        images = keywords["fixed"][0], keywords["moving"][0]
        verdict = judge(*images, start, keywords.get("fixed_mask"), keywords.get("moving_mask"))
        return dataclasses.replace(self._base, transform=start, verdict=verdict)

    def _facts(self) -> dict[str, Any]:
        result, base = self._result, self._base
        added = _warps(result.transform) - _warps(base.transform), len(result.decisions) - len(base.decisions)
        return super()._facts() | {"correction": added, "givenStart": self._record.facts.get("givenStart")}


def _onlyGuidesChanged(node: Node, given: Inputs, guides: list[Any], options: dict[str, Any]) -> bool:
    record = Record.of(node) if node and given.moving.GetParentTransformNode() == node else None
    if not (record and record.fits(given.moving)):
        return False
    recorded, before = Inputs.recorded(record), record.facts.get("guides") or []
    if recorded.guidedBy(given.fixedGuides, given.movingGuides) != given or "guides" in options:
        return False
    last = _lastResult(record, recorded)
    settings = Settings(**{name: value for name, value in options.items() if name in ABOUT})
    if not (last and last.settings == settings and settings.bspline):
        return False
    if np.shape(guides) != np.shape(before):
        return bool(guides or any(record.facts.get("correction", ())))
    reach = _MOVED * last.fixed_grid.spacing.min()
    return not np.allclose(guides, before, rtol=0, atol=reach)


def _lastResult(record: Record, recorded: Inputs) -> Result | None:
    return recordedResult(
        record, fromWorld(record.node), displayed(recorded.fixed, "The fixed volume").grid()
    )


def _warps(transform: Transform) -> int:
    return sum(not isinstance(step, Affine) for step in transform.steps)
