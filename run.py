"""Set up environments in this checkout, then run `demo`, `test` or `check` in them."""

import argparse
import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SLICERS_PYTHON = "3.12"
# For each task, its steps: the environment, what is installed in it, and the programs that run there.
TASKS = {
    "demo": [(".venv", ".", ["nonrigid demo"])],
    "test": [
        (".venv", ".[test]", ["pytest --numprocesses auto"]),
        (".venv-slicer", ".[test,host]", ["pytest --numprocesses auto -m host"]),
    ],
    "check": [
        (".venv", ".[test]", ["ruff check", "ruff format --check", "lint-imports"]),
        (".venv-slicer", ".[test,host]", ["mypy"]),  # with NumPy 2.6's stubs it takes 15 times as long
    ],
}


def slicers_python() -> str | None:
    """Slicer's wheel has no build for the newest Pythons, and the modules must run on Slicer's own."""
    command = f"python{SLICERS_PYTHON}", "-c", "import sys; print(sys.executable)"
    environment = os.environ | {"PYENV_VERSION": SLICERS_PYTHON}  # pyenv hides versions that are not chosen
    try:
        return subprocess.check_output(command, env=environment, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def call(*arguments: str | Path) -> None:
    if status := subprocess.call(arguments, cwd=ROOT):
        sys.exit(status)


def installed(python: str, home: Path, requirement: str) -> Path:
    """The environment's folder of programs."""
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    digest = hashlib.sha256(f"{python} {requirement}".encode() + (ROOT / "pyproject.toml").read_bytes())
    done = home / f"installed-{digest.hexdigest()[:16]}"
    if not done.exists():
        print(f"Installing into {home}", flush=True)
        call(python, "-m", "venv", home)
        call(programs / "python", "-m", "pip", "install", "--quiet", "--editable", requirement)
        done.touch()
    return programs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="passed on to each step's last command")
    options = parser.parse_args()
    if sys.version_info[:2] < tuple(map(int, SLICERS_PYTHON.split("."))):
        sys.exit(f"Python {platform.python_version()} is too old: run this with {SLICERS_PYTHON} or later.")
    for name, requirement, commands in TASKS[options.task]:
        python = sys.executable if name == ".venv" else slicers_python()
        if not python:
            print(f"Left out `{commands[0]}`: put python{SLICERS_PYTHON}, as Slicer has, on the PATH.")
            continue
        programs = installed(python, ROOT / name, requirement)
        for command in commands:
            program, *arguments = command.split()
            call(programs / program, *arguments, *(options.rest if command == commands[-1] else ()))
