"""What users stored with version 0.2.0. That version made the files in `stored/0.2.0`, from a phantom, by

nonrigid train fixed.nrrd moving.nrrd --output filters.json
nonrigid batch pairs.csv --output results --volumes --no-detail
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nonrigid
from nonrigid.files.filters import as_filter_bank

BATCH = "batch pairs.csv --output results --volumes --no-detail --processes 1"
RECORDED_TRE = 0.441390667803778


@pytest.fixture(autouse=True)
def stored(here):
    shutil.copytree(Path(__file__).parent / "stored/0.2.0", here, dirs_exist_ok=True)


def results():
    return {path.name: path.read_bytes() for path in Path("results").iterdir()}


def test_a_batch_is_kept_whole(cli):
    earlier = results()
    run = cli(BATCH)
    assert run.status == 0 and "2 from an earlier run" in run.out
    assert results() == earlier
    assert nonrigid.tre("fixed.csv", "moving.csv", "results/forward.h5").mean == pytest.approx(RECORDED_TRE)


@pytest.mark.parametrize(("options", "kept"), [("", 2), ("--no-bspline", 0)])
def test_another_version_s_results_are_kept_or_set_aside(cli, options, kept):
    for path in Path("results").glob("*.json"):
        record = json.loads(path.read_text())
        record["recipe"]["version"] = "0.1.9"
        del record["recipe"]["settings"]["c1"]  # as if it had been added since
        path.write_text(json.dumps(record))
    earlier = results()
    del earlier["summary.csv"]
    run = cli(f"{BATCH} {options}")
    assert f"{kept} from an earlier run" in run.out and ("from version 0.1.9" in run.out) == bool(kept)
    assert {name + ("" if kept else ".old"): old for name, old in earlier.items()}.items() < results().items()


def test_filters_open_whole_and_register(cli):
    written, bank = json.loads(Path("filters.json").read_text()), as_filter_bank("filters.json")
    assert np.array_equal(bank.first, written["first"]) and np.array_equal(bank.second, written["second"])
    line = "register fixed.nrrd moving.nrrd --method psr --filters filters.json --json"
    assert cli(f"{line} --fixed-points fixed.csv --moving-points moving.csv").json["tre"]["mean"] < 2
