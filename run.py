"""Set up `.venv` in this checkout, then run `demo`, `test` or `check` in it."""

import argparse
import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST, NEWEST_FOR_TESTS = (3, 11), (3, 13)  # Slicer's wheel, which the tests use, goes no further
# For each task: what it installs, and the programs that it runs.
TASKS = {
    "demo": (".", [["nonrigid", "demo"]]),
    "test": (".[test]", [["pytest", "--numprocesses", "auto"]]),
    "check": (".[test]", [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"]]),
}


def check_python(task: str) -> None:
    version, found = sys.version_info[:2], f"This is Python {platform.python_version()}"
    if version < OLDEST:
        sys.exit(f"{found}, which is too old: run this with Python {OLDEST[0]}.{OLDEST[1]} or later.")
    if version > NEWEST_FOR_TESTS and task != "demo":
        newest = f"{NEWEST_FOR_TESTS[0]}.{NEWEST_FOR_TESTS[1]}"
        sys.exit(
            f"{found}, which is too new for Slicer's wheel: run `{task}` with Python {newest} or earlier."
        )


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
    check_python(options.task)
    install(requirement)
    for command in (*first, [*last, *options.rest]):
        run_program(*command)
