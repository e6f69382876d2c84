"""How both modules describe themselves to Slicer."""

from __future__ import annotations

from typing import Any

from .watch import sceneWatch

_HOW_TO = """
<p>Choose a fixed and a moving volume and press <b>Apply</b>, or press <b>Load example</b> first. The start is
automatic, parent transforms count, and the result is free of folds. Two lists of landmarks give the error
before and after, and <b>Quality</b> gives overlap, volume change and a report.</p>
<p>For research use. It is not a medical device.</p>
"""


class RegistrationModule:
    """A mixin: the Extension Wizard knows a module only by `ScriptedLoadableModule` among its own bases."""

    title: str
    summary: str
    source: str

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)  # type: ignore[call-arg]
        sceneWatch.start()
        parent.title = self.title
        parent.categories = ["Registration"]
        parent.dependencies = []
        parent.contributors = ["The NonrigidRegistration contributors"]
        parent.helpText = f"<p>{self.summary}</p>{_HOW_TO}"
        parent.acknowledgementText = f"An independent implementation of the method in {self.source}"
