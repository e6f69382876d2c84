"""A collapsible part of the panel, whose controls mirror the parameter node."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import ctk
import qt
import slicer

from ..parameters import Parameters
from ..record import recordedVolume
from ..scene import Node
from .status import Status

if TYPE_CHECKING:
    from .widget import RegistrationWidget

VOLUMES = ("vtkMRMLScalarVolumeNode",)
TRANSFORMS = ("vtkMRMLTransformNode",)
POINTS = ("vtkMRMLMarkupsFiducialNode",)
LABELS = ("vtkMRMLLabelMapVolumeNode", "vtkMRMLSegmentationNode")
_NARROW = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon  # or the longest name sets the panel's width


class Section:
    """Controls join `panel.controls` under their names, and are locked while a job runs."""

    status: Status

    def __init__(self, panel: RegistrationWidget, title: str, collapsed: bool = True) -> None:
        self.panel = panel
        self.box = ctk.ctkCollapsibleButton()
        self.box.text = title
        panel.layout.addWidget(self.box)
        contents = qt.QWidget()  # the box shows and hides its own children, so give it only one
        self._layout = qt.QVBoxLayout(self.box)
        self._layout.addWidget(contents)
        self.form = qt.QFormLayout(contents)
        self.form.setContentsMargins(0, 0, 0, 0)
        self._updates: list[Callable[[], None]] = []
        self.build()
        self.box.collapsed = collapsed

    def build(self) -> None:
        raise NotImplementedError

    @property
    def parameters(self) -> Parameters:
        return self.panel.parameters

    def refresh(self) -> None:
        for update in self._updates:
            update()

    def reset(self) -> None:
        """Forget the scene that is closing."""
        if hasattr(self, "status"):
            self.status.say("")

    def onRefresh(self, update: Callable[[], None]) -> None:
        self._updates.append(update)

    def missing(self, **descriptions: str) -> str:
        """What to choose first among these roles, or "" if each has a node."""
        unset = [text for role, text in descriptions.items() if self.parameters.node(role) is None]
        return f"Choose {unset[0]}." if unset else ""

    def nodes(self, *roles: str) -> dict[str, Node]:
        return {role: self.parameters.node(role) for role in roles}

    def transformObstacle(self) -> str:
        return self.missing(transform="a transform under Result")

    def volume(self, side: str) -> Node:
        """The "fixed" or "moving" volume of the chosen transform or, for another tool's, of the panel."""
        transform = self.parameters.node("transform")
        return (transform and recordedVolume(transform, side)) or self.parameters.node(f"{side}Volume")

    def showRow(self, field: Any, visible: bool) -> None:
        field.visible = self.form.labelForField(field).visible = visible

    def control(
        self,
        name: str,
        widget: Any,
        tip: str,
        signal: str,
        write: Callable[[], Any],
        show: Callable[[], None],
    ) -> Any:
        """`write` passes the user's change to the parameter node, and `show` brings the widget up to date."""

        def update() -> None:
            widget.enabled = not self.panel.busy
            show()

        widget.toolTip = tip
        widget.connect(signal, lambda: self.panel.acceptsEdits and write())
        self.panel.controls[name] = widget
        self.onRefresh(update)
        return widget

    def selector(
        self,
        role: str,
        label: str,
        types: Sequence[str],
        tip: str,
        empty: str = "None",
        editable: bool = False,
        resets: Sequence[str] = (),
    ) -> Any:
        """`resets` are the roles of outputs that are made from this node."""
        box = slicer.qMRMLNodeComboBox()
        box.nodeTypes = list(types)
        box.noneEnabled = True  # otherwise it picks a node by itself
        box.noneDisplay = empty
        box.addEnabled = box.renameEnabled = editable
        box.removeEnabled = False
        box.sizeAdjustPolicy = _NARROW
        box.setMRMLScene(slicer.mrmlScene)
        self.form.addRow(label, box)
        self.panel.roles[role] = resets

        def write() -> None:
            if box.currentNode() != self.parameters.node(role):
                self.panel.select(role, box.currentNode())

        def show() -> None:
            box.setCurrentNode(self.parameters.node(role))

        return self.control(role, box, tip, "currentNodeChanged(vtkMRMLNode*)", write, show)

    def checkBox(
        self, name: str, text: str, tip: str, read: Callable[[], bool], write: Callable[[bool], Any]
    ) -> Any:
        box = qt.QCheckBox(text)
        show = lambda: setattr(box, "checked", bool(read()))  # noqa: E731
        return self.control(name, box, tip, "toggled(bool)", lambda: write(box.checked), show)

    def flag(self, name: str, text: str, tip: str, default: bool) -> Any:
        read, write = (
            lambda: self.parameters.value(name, default),
            lambda on: self.parameters.setValue(name, on),
        )
        return self.checkBox(name, text, tip, read, write)

    def choice(
        self,
        name: str,
        tip: str,
        options: Callable[[], dict[Any, str]],
        read: Callable[[], Any],
        write: Callable[[Any], None],
    ) -> Any:
        """`options` gives each value with its text. A value that is not among them shows as the first."""
        box = qt.QComboBox()
        box.sizeAdjustPolicy = _NARROW
        shown: dict[Any, str] = {}

        def show() -> None:
            if list(options().items()) != list(shown.items()):
                shown.clear()
                shown.update(options())
                box.clear()
                box.addItems(list(shown.values()))
            box.currentIndex = list(shown).index(read()) if read() in shown else 0

        return self.control(
            name, box, tip, "currentIndexChanged(int)", lambda: write(list(shown)[box.currentIndex]), show
        )

    def button(
        self, name: str, text: str, tip: str, action: Callable[[], None], obstacle: Callable[[], str] = str
    ) -> Any:
        """While `obstacle` returns a sentence, the button is disabled and its tooltip says why."""
        button = qt.QPushButton(text)

        def update() -> None:
            reason = "Wait for the running job to end." if self.panel.busy else obstacle()
            button.enabled = not reason
            button.toolTip = f"<p>{html.escape(reason or tip)}</p>"

        button.connect("clicked()", lambda: self.attempt(action))
        self.panel.controls[name] = button
        self.onRefresh(update)
        return button

    def attempt(self, action: Callable[[], None]) -> None:
        with self.status.reporting():
            action()
        self.panel.refresh()
