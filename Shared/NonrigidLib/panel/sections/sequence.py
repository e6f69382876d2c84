"""Register every frame of a sequence, with the preset, fixed mask and settings chosen above."""

from __future__ import annotations

from typing import Any

import qt

from ..section import Section
from ..status import Status
from .advanced import settingsObstacle
from .steering import chosenSegment

_OUTPUTS = ("outputTransforms", "outputVolumes")


class SequenceSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Sequence")

    def build(self) -> None:
        tip = "A sequence of volumes, such as a breathing cycle."
        self.selector(
            "sequence", "Sequence:", ["vtkMRMLSequenceNode"], tip, "Choose a sequence", resets=_OUTPUTS
        )
        box = qt.QSpinBox()

        def show() -> None:
            box.maximum = max(0, self._frameCount() - 1)
            box.value = self._reference()

        tip = "The frame that stays in place, counting from 0."
        write = lambda: self.parameters.setValue("referenceFrame", box.value)  # noqa: E731
        self.form.addRow(
            "Reference frame:", self.control("referenceFrame", box, tip, "valueChanged(int)", write, show)
        )
        tip = "Also make a sequence of the frames on the reference frame's grid."
        self.form.addRow(self.flag("resampleFrames", "Resample the frames", tip, False))
        tip = "Register each frame to the reference, with the preset, fixed mask and settings above."
        self.form.addRow(self.button("applySequence", "Register sequence", tip, self._apply, self._obstacle))
        self.status = Status(self.form)

    def _frameCount(self) -> int:
        sequence = self.parameters.node("sequence")
        return sequence.GetNumberOfDataNodes() if sequence else 0

    def _reference(self) -> int:
        return max(0, min(self.parameters.value("referenceFrame", 0), self._frameCount() - 1))

    def _obstacle(self) -> str:
        return self.missing(sequence="a sequence") or settingsObstacle(self.parameters)

    def _apply(self) -> None:
        def call(logic: Any) -> Any:
            node = self.parameters.node
            return logic.registerSequence(
                node("sequence"),
                self._reference(),
                node("outputTransforms"),
                self.parameters.value("resampleFrames", False) and (node("outputVolumes") or True),
                fixedMask=node("fixedMask"),
                fixedSegment=chosenSegment(self.parameters, "fixed"),
                **self.panel.engineOptions(),
            )

        self.panel.run(self.status, "Preparing", call, self._onRegistered)

    def _onRegistered(self, outcome: Any) -> None:
        self.parameters.setNodes(
            outputTransforms=outcome.transformSequence, outputVolumes=outcome.volumeSequence
        )
        self.panel.logic.showSequence(self.parameters.node("sequence"), outcome)
        verdicts = [result.verdict for result in outcome.results]
        for level, words in (("failed", "failed"), ("warning", "need a look")):
            if frames := [number for number, verdict in enumerate(verdicts) if verdict.status == level]:
                findings = " ".join(verdicts[frames[0]].findings)
                self.status.say(f"These frames {words}: {', '.join(map(str, frames))}. {findings}", level)
                return
        self.status.say(f"Registered {len(verdicts)} frames. Play them from the sequence toolbar.", "ok")
