"""The README's launcher."""

import runpy
import sys
from pathlib import Path

import pytest

RUN = str(Path(__file__).resolve().parents[2] / "run.py")


def test_an_old_python_is_refused_before_anything_is_installed(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["run.py", "demo"])
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="too old"):
        patch.setattr(sys, "version_info", (3, 11, 7))
        runpy.run_path(RUN, run_name="__main__")


def test_without_slicers_python_the_modules_tests_are_said_to_be_left_out(monkeypatch, capsys, tmp_path):
    called = []
    monkeypatch.setattr(sys, "argv", ["run.py", "test"])
    monkeypatch.setattr("subprocess.call", lambda arguments, cwd: called.append(arguments))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / ".venv").mkdir()
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "run.py").write_text(Path(RUN).read_text())
    runpy.run_path(str(tmp_path / "run.py"), run_name="__main__")
    assert [Path(arguments[0]).name for arguments in called][1:] == ["python", "pytest"]
    assert "Left out `pytest --numprocesses auto -m host`" in capsys.readouterr().out
