"""Small PyQt5 versions of the CTK and qMRML widgets that the panels use."""

from typing import ClassVar

import vtk
from PyQt5 import QtCore, QtWidgets


def _stored(kind, name):
    """A Qt property that is kept in `self.state`, and redraws the widget when set."""

    def write(self, value):
        self.state[name] = value
        self.redraw()

    return QtCore.pyqtProperty(kind, lambda self: self.state[name], write)


class ctkCollapsibleButton(QtWidgets.QWidget):
    text = _stored(str, "text")
    collapsed = _stored(bool, "collapsed")
    _HEADER = 24

    def __init__(self):
        super().__init__()
        self.state = {"text": "", "collapsed": False}
        self._header = QtWidgets.QPushButton(
            self, clicked=lambda: self.setProperty("collapsed", not self.collapsed)
        )
        self._header.setStyleSheet("text-align: left; padding-left: 6px")
        self.setSizePolicy(QtWidgets.QSizePolicy.Minimum, QtWidgets.QSizePolicy.Preferred)  # as CTK's
        self.setContentsMargins(0, self._HEADER, 0, 0)

    def redraw(self):
        self._header.setText(("▸ " if self.collapsed else "▾ ") + self.text)
        self.setMaximumHeight(self._HEADER if self.collapsed else QtWidgets.QWIDGETSIZE_MAX)
        self.setMinimumHeight(self._HEADER if self.collapsed else 0)

    def resizeEvent(self, event):
        self._header.setGeometry(0, 0, self.width(), self._HEADER)
        self._header.raise_()


class qMRMLWidget(QtWidgets.QWidget):
    pass


class qMRMLNodeComboBox(QtWidgets.QComboBox):
    """Like the real one, it selects a neighbouring row when the current node leaves the scene."""

    currentNodeChanged = QtCore.pyqtSignal(object)
    nodeTypes = _stored("QStringList", "nodeTypes")
    noneEnabled = _stored(bool, "noneEnabled")
    noneDisplay = _stored(str, "noneDisplay")
    addEnabled = _stored(bool, "addEnabled")
    removeEnabled = _stored(bool, "removeEnabled")
    renameEnabled = _stored(bool, "renameEnabled")

    def __init__(self):
        super().__init__(enabled=False)
        self.state = {"nodeTypes": [], "noneEnabled": False, "noneDisplay": "None"}
        self.state |= {"addEnabled": True, "removeEnabled": True, "renameEnabled": False}
        self._scene = None
        self.setSizeAdjustPolicy(self.AdjustToContents)
        self.currentIndexChanged.connect(lambda: self.currentNodeChanged.emit(self.currentNode()))

    def setMRMLScene(self, scene):
        self._scene = scene
        self.setEnabled(True)
        tags = [
            scene.AddObserver(scene.NodeAddedEvent, self._onAdded, 10.0),
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._onRemoving, -10.0),
        ]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self.redraw()

    def currentNode(self):
        return self._scene.GetNodeByID(self.currentData()) if self.currentData() else None

    def setCurrentNode(self, node):
        row = self.findData(node.GetID()) if node else -1
        self.setCurrentIndex(0 if row < 0 and self.noneEnabled else row)

    def redraw(self):
        if self._scene:
            self.clear()
            self.addItems([self.noneDisplay] * self.noneEnabled)
            for index in range(self._scene.GetNumberOfNodes()):
                self._onAdded(None, None, self._scene.GetNthNode(index))

    def paintEvent(self, event):
        if self.currentNode():
            self.setItemText(self.currentIndex(), self.currentNode().GetName())
        super().paintEvent(event)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onAdded(self, scene, event, node):
        if any(map(node.IsA, self.nodeTypes)) and not node.GetHideFromEditors():
            self.addItem(node.GetName(), node.GetID())

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onRemoving(self, scene, event, node):
        self.removeItem(self.findData(node.GetID()))


class QFileDialog(QtWidgets.QFileDialog):
    answers: ClassVar = []  # what the user will type in the next dialogs

    def exec_(self):
        answer = str(self.answers.pop(0))
        self.findChild(QtWidgets.QLineEdit).setText(answer)
        return int(bool(answer))
