"""Set up `.venv` in this checkout, then run `demo`, `test` or `check` in it."""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# For each task: what it installs, and the programs that it runs.
TASKS = {
    "demo": (".", [["nonrigid", "demo"]]),
    "test": (".[test]", [["pytest", "--numprocesses", "auto"]]),
    "check": (".[test]", [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"]]),
}


def run_program(*arguments: str) -> None:
    if status := subprocess.call([PYTHON.parent / arguments[0], *arguments[1:]], cwd=ROOT):
        sys.exit(status)


def install(requirement: str) -> None:
    digest = hashlib.sha256(requirement.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    done = HOME / f"installed-{digest[:16]}"
    if not done.exists():
        print(f"Installing into {HOME}", flush=True)
        venv.create(HOME, with_pip=True)
        run_program("python", "-m", "pip", "install", "--quiet", "--editable", requirement)
        done.touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="passed on to the task's last command")
    options = parser.parse_args()
    requirement, (*first, last) = TASKS[options.task]
    install(requirement)
    for command in (*first, [*last, *options.rest]):
        run_program(*command)
