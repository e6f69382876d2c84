"""Both ways of installing, each in a fresh process where pip's copy of the engine is a decoy."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from slicer_host.application import MODULES, ROOT

PRELUDE = """
import json, sys
from pathlib import Path
sys.path[:] = [sys.argv[1], *(p for p in sys.path if not Path(p, "nonrigid").is_dir()), sys.argv[2]]
"""
IN_THE_HOST = """
from slicer_host import application
application.start()
modules = [application.loadModule(Path(path)) for path in sys.argv[3:]]
panels = [application.openPanel(module) for module in modules]
heavy = [name for name in ("SimpleITK", "scipy") if name in sys.modules]
errors = []
for panel in panels:
    example = panel.logic.loadExample(48)
    node = panel.logic.register(example.fixedVolume, example.movingVolume, preset="fast").transformNode
    errors.append(panel.logic.computeTRE(example.fixedLandmarks, example.movingLandmarks, node).mean)
    application.closePanel(panel)
assert not application.faults
foreign = [name for name in ("tqdm", "dask", "matplotlib") if name in sys.modules]
engine = sys.modules["nonrigid"].__file__
print(json.dumps({"heavy": heavy + foreign, "errors": errors, "engine": engine}))
"""
WITH_ONLY_A_SCENE = """
import types, slicer
bases = slicer.ScriptedLoadableModule = types.ModuleType("bases")
sys.modules["slicer.ScriptedLoadableModule"] = bases
for suffix in ("", "Widget", "Logic", "Test"):
    setattr(bases, "ScriptedLoadableModule" + suffix, type("Base", (), {}))
slicer.mrmlScene = slicer.vtkMRMLScene()
slicer.mrmlScene.RegisterNodeClass(slicer.vtkMRMLMarkupsFiducialNode())
slicer.mrmlScene.RegisterNodeClass(slicer.vtkMRMLMarkupsFiducialDisplayNode())
sys.path.append(sys.argv[3])
from JARegistration import JARegistrationLogic
logic = JARegistrationLogic()
example = logic.loadExample(48)
node = logic.register(example.fixedVolume, example.movingVolume, outputVolume=True).transformNode
print(logic.computeTRE(example.fixedLandmarks, example.movingLandmarks, node).mean)
"""


def runFresh(code, folder, *arguments):
    decoy = folder / "site-packages" / "nonrigid"
    decoy.mkdir(parents=True)
    (decoy / "__init__.py").write_text("raise ImportError('the pip package was used')")
    command = [sys.executable, "-I", "-c", PRELUDE + code, decoy.parent, ROOT / "Testing", *arguments]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def checkModules(folder, files, engineFolder):
    outcome = runFresh(IN_THE_HOST, folder, *files)
    assert Path(outcome["engine"]).parents[1] == engineFolder
    assert outcome["heavy"] == []
    assert len(outcome["errors"]) == 2 and max(outcome["errors"]) < 2


def test_modulesLoadFromTheInstalledLayout(tmp_path):
    cmake = shutil.which(
        "cmake", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    build, prefix = tmp_path / "build", tmp_path.resolve() / "Slicer é 扩展"
    standIn = f"-DSlicer_DIR={ROOT / 'Testing' / 'slicer_host' / 'cmake'}"
    subprocess.run([cmake, "-S", ROOT, "-B", build, standIn], check=True, capture_output=True)
    subprocess.run([cmake, "--install", build, "--prefix", prefix], check=True, capture_output=True)
    folder = prefix / "qt-scripted-modules"
    assert sorted(file.stem for file in folder.glob("*.py")) == sorted(MODULES)
    assert all((folder / "Resources" / "Icons" / f"{name}.png").is_file() for name in MODULES)
    assert all((folder / "nonrigid" / "report" / name).is_file() for name in ("style.css", "viewer.js"))
    checkModules(tmp_path, folder.glob("*.py"), folder)


def test_modulesLoadFromTheCheckout(tmp_path):
    checkModules(tmp_path, [file for name in MODULES for file in (ROOT / name).glob("*.py")], ROOT / "Shared")


def test_theLogicNeedsOnlyAScene(tmp_path):
    assert runFresh(WITH_ONLY_A_SCENE, tmp_path, ROOT / "JARegistration") < 2


@pytest.mark.parametrize("name", MODULES)
def test_theExtensionWizardFindsTheModule(name):
    """It parses the file, and gives up on a base that is not a plain name."""
    tree = ast.parse((ROOT / name / f"{name}.py").read_bytes())
    [bases] = [node.bases for node in tree.body if isinstance(node, ast.ClassDef) and node.name == name]
    assert "ScriptedLoadableModule" in [base.id for base in bases]


def test_everyAddressFollowsTheCatalogEntry():
    """The Extensions Index reads CMakeLists.txt as text."""
    entry = json.loads((ROOT / "NonrigidRegistration.json").read_text(encoding="utf-8"))
    home, text = entry["scm_url"].removesuffix(".git"), (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    values = dict(re.findall(r'set\(EXTENSION_(\w+) "(.+)"\)', text))
    assert values["HOMEPAGE"] == home and home.rpartition("/")[2].startswith("Slicer")
    for address in [values["ICONURL"], *values["SCREENSHOTURLS"].split()]:
        assert (ROOT / address.removeprefix(f"{home}/raw/{entry['scm_revision']}/")).is_file(), address
