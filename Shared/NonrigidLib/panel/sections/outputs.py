"""Take other data across the registration, and make the forms that other tools read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...scene import Node
from ..parts import row
from ..section import VOLUMES, Section
from ..status import Status

_CARRIED = (*VOLUMES, "vtkMRMLSegmentationNode", "vtkMRMLModelNode", "vtkMRMLMarkupsNode")


class OutputSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Carry and export")

    def build(self) -> None:
        tip = "A volume, label map, segmentation, model or markups. It is copied, not changed."
        self.selector("carried", "Data:", _CARRIED, tip)
        self.form.addRow(row(self._carryButton("moving", "fixed"), self._carryButton("fixed", "moving")))
        field = self.button(
            "createField",
            "Displacement field",
            "Make one grid transform on the fixed volume's voxels, to save as .nrrd or .nii.gz.",
            lambda: self._create(
                lambda logic, node: logic.createDisplacementField(node, self.volume("fixed"))
            ),
            self.transformObstacle,
        )
        inverse = self.button(
            "createInverse",
            "Inverse",
            "Make the opposite transform, in a form that plain ITK reads once saved as .h5.",
            lambda: self._create(lambda logic, node: logic.createInverse(node, self.volume("moving"))),
            self.transformObstacle,
        )
        self.form.addRow(row(field, inverse))
        self.status = Status(self.form)

    def _carryButton(self, source: str, target: str) -> Any:
        def call(logic: Any, transform: Node) -> Any:
            return logic.carry(
                self.parameters.node("carried"), transform, target == "moving", self.volume(target)
            )

        return self.button(
            f"carryTo{target.capitalize()}",
            f"Carry to {target}",
            f"Copy data that belongs to the {source} volume onto the {target} volume.",
            lambda: self._create(call),
            lambda: self.transformObstacle() or self.missing(carried="the data to carry"),
        )

    def _create(self, call: Callable[[Any, Node], Any]) -> None:
        self.panel.run(
            self.status,
            "Working",
            lambda logic: call(logic, self.parameters.node("transform")),
            lambda node: self.status.say(f'Created "{node.GetName()}".', "ok"),
        )
