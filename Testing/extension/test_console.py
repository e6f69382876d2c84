"""The console can do all that the panel does, because the panel changes the scene only through the Logic."""

import ast
import re

from extension import scenes as s
from slicer_host import application

SOURCES = sorted((application.ROOT / "Shared" / "NonrigidLib" / "panel").rglob("*.py"))


def calls(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    return [ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]


def test_thePanelOnlyReadsNodes():
    """VTK's methods begin with a capital, as do Qt's classes. The import contracts keep out the helpers."""
    found = {call for path in SOURCES for call in calls(path)}
    ofVtk = {
        call
        for call in found
        if re.search(r"\.[A-Z]\w*$", call) and not re.match(r"(qt|threading)\.\w+$", call)
    }
    assert len(ofVtk) > 5
    assert {call for call in ofVtk if not re.search(r"\.(Get\w+|IsA|Control|RenderBlocker)$", call)} == set()
    assert {call for call in found if re.match(r"slicer\.(util|modules|app)", call)} == {
        "slicer.util.RenderBlocker",
        "slicer.util.reloadScriptedModule",
    }


def test_everyLogicMethodThatThePanelCallsIsPublicAndInTheManual():
    page = (application.ROOT / "docs" / "slicer.md").read_text(encoding="utf-8")
    used = {
        match[1] for path in SOURCES for call in calls(path) if (match := re.search(r"logic\.(\w+)$", call))
    }
    logic = application.checkoutModule("PSRRegistration").PSRRegistrationLogic()
    assert len(used) > 15 and all(callable(getattr(logic, name)) for name in used)
    assert [name for name in used if name.startswith("_") or not re.search(rf"[`.]{name}\b", page)] == []


def test_theConsoleRepeatsAnApply(panel, logic):
    clicked, typed = s.choosePair(panel, s.addPair()), s.addPair()
    panel.controls["preset"].currentIndex = 1
    s.press(panel, "apply")
    node = logic.register(typed.fixed, typed.moving, **logic.parameters().settings()).transformNode
    logic.showRegistered(node, companions=[typed.movingPoints])
    assert typed.moving.GetParentTransformNode() is node
    assert (s.worldPoints(typed.movingPoints) == s.worldPoints(clicked.movingPoints)).all()
