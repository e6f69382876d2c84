"""What a user's type checker and interpreter see of the package."""

import os
import subprocess
import sys
from pathlib import Path

import nonrigid

HOME = Path(nonrigid.__file__).parent


def run(*arguments, folder=None):
    """mypy takes what is on PYTHONPATH for an installed package, so it needs the py.typed marker."""
    environment = os.environ | {"PYTHONPATH": str(HOME.parent)}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_strict_mypy_knows_every_public_name_and_no_other(tmp_path):
    lines = [
        "import nonrigid",
        'reveal_type(nonrigid.register("a", "b").verdict.status)',
        'nonrigid.register("a", "b").no_such_name',
        "nonrigid.no_such_function",
        *(f"reveal_type(nonrigid.{name})" for name in nonrigid.__all__),
    ]
    (tmp_path / "script.py").write_text("\n".join(lines))
    said = run("-m", "mypy", "--strict", "script.py", folder=tmp_path).stdout.splitlines()
    assert "Literal['ok']" in said[0]
    assert [line.split(":")[1] for line in said if ": error:" in line] == ["3", "4"]
    assert not [line for line in said if line.endswith('"Any"')]


def test_importing_the_package_loads_no_library():
    assert run("-c", "import nonrigid, sys; print('numpy' in sys.modules)").stdout.strip() == "False"
