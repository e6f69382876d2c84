"""Starts the host: a scene with Slicer's own logics and slice views, Qt, and a log of what went wrong."""

import atexit
import ctypes
import importlib.util
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets

from . import scripted, toolkit

ROOT = Path(__file__).resolve().parents[2]
MODULES = ("JARegistration", "PSRRegistration")
faults = []  # exceptions in slots and observers, and VTK's and Qt's errors, which Slicer would only print
PANEL_SIZE = 400, 600  # Slicer's scrolling module panel, on a laptop
_areas = {}
_LOGICS = ("Color", "Volumes", "Markups", "Models", "Transform", "Sequences", "Plots")


@cache
def start():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    QtCore.qInstallMessageHandler(_onQtMessage)
    application = QtWidgets.QApplication(["host"])
    application.setFont(QtGui.QFont("DejaVu Sans", 9))
    _provide("qt", toolkit.QT)
    _provide("ctk", toolkit.CTK)
    vars(slicer).update(toolkit.QMRML)
    slicer.ScriptedLoadableModule = sys.modules["slicer.ScriptedLoadableModule"] = scripted
    sys.excepthook = lambda kind, error, trace: (faults.append(error), sys.__excepthook__(kind, error, trace))
    vtk.vtkOutputWindow.GetInstance().AddObserver(vtk.vtkCommand.ErrorEvent, _onVtkError)

    slicer.mrmlScene = scene = slicer.vtkMRMLScene()
    cacheFolder = tempfile.TemporaryDirectory()
    scene.SetCacheManager(slicer.vtkCacheManager())
    scene.GetCacheManager().SetRemoteCacheDirectory(cacheFolder.name)
    scene.SetDataIOManager(slicer.vtkDataIOManager())
    scene.GetDataIOManager().SetCacheManager(scene.GetCacheManager())
    applicationLogic = slicer.vtkSlicerApplicationLogic()
    applicationLogic.SetMRMLScene(scene)
    logics = {
        name: getattr(slicer, f"vtk{'MRML' if name == 'Color' else 'Slicer'}{name}Logic")()
        for name in _LOGICS
    }
    scene.RegisterNodeClass(slicer.vtkMRMLColorLegendDisplayNode())
    logics["Segmentations"] = slicer.vtkSlicerSegmentationsModuleLogic()
    sliceLogics = vtk.vtkCollection()
    for name in ("Red", "Yellow", "Green"):
        logics[name] = slicer.vtkMRMLSliceLogic()
        sliceLogics.AddItem(logics[name])
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    for logic in logics.values():
        logic.SetMRMLApplicationLogic(applicationLogic)
        logic.SetMRMLScene(scene)
    for name, orientation in {"Red": "Axial", "Yellow": "Sagittal", "Green": "Coronal"}.items():
        view = logics[name].AddSliceNode(name)
        view.SetDefaultOrientation(orientation)
        view.SetOrientation(orientation)

    layout = slicer.vtkMRMLLayoutNode()
    layout.SetSingletonTag("vtkMRMLLayoutNode")
    scene.AddNode(layout)
    atexit.register(_shutDown, sliceLogics, cacheFolder)

    layoutManager = SimpleNamespace(mrmlSliceLogics=lambda: sliceLogics)
    slicer.app = SimpleNamespace(
        processEvents=application.processEvents,
        sendPostedEvents=application.sendPostedEvents,
        layoutManager=lambda: layoutManager,
        pauseRender=lambda: None,
        resumeRender=lambda: None,
    )
    browsers = []
    slicer.modules = SimpleNamespace(
        plots=SimpleNamespace(logic=lambda: logics["Plots"]),
        sequences=SimpleNamespace(showSequenceBrowser=browsers.append),
    )
    return SimpleNamespace(
        application=application, browsers=browsers, logics=[applicationLogic, *logics.values()]
    )


def loadModule(path):
    """Load a module file as Slicer's factory does, and return the Python module."""
    sys.path.append(str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.description = scripted.ModuleDescription()
    getattr(module, path.stem)(module.description)
    return module


@cache
def checkoutModule(name):
    start()
    return loadModule(ROOT / name / f"{name}.py")


def openPanel(module):
    parent = slicer.qMRMLWidget()
    parent.setLayout(toolkit.QT["QVBoxLayout"]())
    widget = getattr(module, f"{module.__name__}Widget")(parent)
    widget.setup()
    area = _areas[widget] = QtWidgets.QScrollArea(widgetResizable=True)
    parent.native.layout().setContentsMargins(0, 0, 0, 0)
    area.setWidget(parent.native)
    area.resize(*PANEL_SIZE)
    area.show()
    return widget


def closePanel(widget):
    widget.cleanup()
    _areas.pop(widget).deleteLater()
    flushDeletions()


def flushDeletions():
    QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)


def runEventLoop(until, pollMs=20, timeoutSeconds=300):
    """Run Qt's event loop with the GIL held, as Slicer does. PyQt5's own `exec` would release it."""
    deadline = time.monotonic() + timeoutSeconds

    def poll():
        if until() or time.monotonic() > deadline:
            QtCore.QCoreApplication.quit()

    timer = QtCore.QTimer(interval=pollMs, timeout=poll)
    timer.start()
    ctypes.PyDLL(QtCore.__file__)._ZN16QCoreApplication4execEv()
    timer.stop()
    assert time.monotonic() < deadline, "The event loop timed out"


def saveScene(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))


def loadScene(path):
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(path), False)


def _shutDown(sliceLogics, cacheFolder):
    """Left to the interpreter, the views would answer events while half destroyed."""
    slicer.mrmlScene.Clear()
    for logic in sliceLogics:
        logic.SetMRMLScene(None)
    cacheFolder.cleanup()


def _provide(name, members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def _onQtMessage(level, context, message):
    if message.startswith(("QLayout", "QObject", "QWidget", "QFormLayout", "Could not parse")):
        faults.append(message)


@vtk.calldata_type(vtk.VTK_STRING)
def _onVtkError(window, event, message):
    faults.append(message)
