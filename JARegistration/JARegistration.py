"""Nonrigid registration by the Jensen-Arimoto divergence (Li et al. 2015)."""

import sys
from pathlib import Path

# The shared packages lie beside this file once installed, and in Shared/ in a checkout. Either copy must
# win over one that pip installed.
_HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(_HERE if (_HERE / "NonrigidLib").is_dir() else _HERE.parent / "Shared"))

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from nonrigid.settings import LI_METHODS
from NonrigidLib import logic, selftest
from NonrigidLib.module import RegistrationModule
from NonrigidLib.panel import widget


class JARegistration(RegistrationModule, ScriptedLoadableModule):
    title = "Jensen-Arimoto Registration"
    summary = "Aligns two volumes, of one modality or two, by how well one's intensities predict the other's."
    source = (
        'Li, Yang, Coatrieux, Li and Shu, "3D nonrigid medical image registration using a new information '
        'theoretic measure", Physics in Medicine and Biology 60(22), 2015.'
    )


class JARegistrationLogic(logic.RegistrationLogic):
    methods = LI_METHODS


class JARegistrationWidget(widget.RegistrationWidget):
    logicClass = JARegistrationLogic


class JARegistrationTest(selftest.RegistrationTest):
    widgetClass = JARegistrationWidget
