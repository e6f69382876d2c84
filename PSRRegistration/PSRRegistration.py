"""Nonrigid registration by PCANet-based structural representation (Zhu et al. 2018)."""

import json
import sys
from pathlib import Path

# The shared packages lie beside this file once installed, and in Shared/ in a checkout. Either copy must
# win over one that pip installed.
_HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(_HERE if (_HERE / "NonrigidLib").is_dir() else _HERE.parent / "Shared"))

from collections.abc import Sequence
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

import nonrigid
from nonrigid.settings import ZHU_METHODS
from NonrigidLib import logic, selftest
from NonrigidLib.module import RegistrationModule
from NonrigidLib.panel import widget
from NonrigidLib.scene import Node


class PSRRegistration(RegistrationModule, ScriptedLoadableModule):
    title = "PSR Registration"
    summary = "Aligns two volumes of different modalities by their structure, through filters that it learns."
    source = (
        'Zhu, Ding, Huang, Jin and Zhang, "PCANet-Based Structural Representation for Nonrigid Multimodal '
        'Medical Image Registration", 2018.'
    )


class PSRRegistrationLogic(logic.RegistrationLogic):
    methods = ZHU_METHODS

    def train(self, volumes: Sequence[Node], **options: Any) -> Any:
        """A filter bank, to pass on as `filters`. `options` are those of `nonrigid.train`."""
        return self._perform(logic.loadTasks().Training(volumes, **options))

    def createRepresentation(self, volume: Node, outputVolume: Node = None, **options: Any) -> Node:
        """The PSR of `volume`, as a volume node. `options` are those of `nonrigid.psr_image`; with
        `responses=True` it is `nonrigid.psr_responses`, in colour."""
        return self._perform(logic.loadTasks().Representation(volume, outputVolume, **options))

    def storeFilters(self, filters: Any, source: str = "Stored from the console") -> None:
        """Keep filters, or None, in the scene, where the panel's Apply finds them."""
        self.parameters().setValue(
            "filters", filters and {"source": source, "bank": json.loads(filters.to_json())}
        )

    def storedFilters(self) -> Any:
        """The scene's filters, or None."""
        stored = self.parameters().value("filters")
        return stored and nonrigid.FilterBank.from_json(json.dumps(stored["bank"]), "The scene's filter bank")

    def loadFilters(self, path: str) -> Any:
        from nonrigid.files.filters import as_filter_bank

        return as_filter_bank(path)

    def saveFilters(self, filters: Any, path: str) -> None:
        from nonrigid.files.filters import write_filter_bank

        write_filter_bank(filters, path)


class PSRRegistrationWidget(widget.RegistrationWidget):
    logicClass = PSRRegistrationLogic

    def methodSections(self) -> dict[str, type]:
        from NonrigidLib.panel.sections.filters import FilterSection

        return {"filters": FilterSection}

    def methodOptions(self) -> dict[str, Any]:
        return (
            {"filters": self.logic.storedFilters()} if self.parameters.settings()["method"] == "psr" else {}
        )


class PSRRegistrationTest(selftest.RegistrationTest):
    widgetClass = PSRRegistrationWidget
