"""Batches, with real processes and a real Dask cluster on loopback."""

import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import nonrigid
from nonrigid.files.image_writing import write_image
from nonrigid.files.transforms import as_transform
from nonrigid.phantom import make_phantom

BATCH = "batch study/pairs.csv --output out --preset fast"
COUNT = 8


def summary():
    with open("out/summary.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.h5")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def started(*options):
    """A batch in a process of its own, once it has finished a pair and has more to do."""
    process = psutil.Popen(
        [sys.executable, "-m", "nonrigid", *BATCH.split(), *options], stdout=subprocess.DEVNULL
    )
    wait_for(lambda: list(Path("out").glob("*.json")))
    return process


def workers_of(process):
    return [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]


@pytest.fixture(scope="module")
def phantoms():
    return [make_phantom(128, ndim=2, seed=seed) for seed in range(COUNT)]


@pytest.fixture(scope="module")
def singles(phantoms):
    return [nonrigid.register(p.fixed, p.moving, preset="fast").transform for p in phantoms]


@pytest.fixture
def study(here, phantoms):
    for k, phantom in enumerate(phantoms):
        Path(f"study/{k}").mkdir(parents=True)
        for role in ("fixed", "moving"):
            write_image(getattr(phantom, role), f"study/{k}/{role}.nrrd")
            np.savetxt(
                f"study/{k}/{role}.csv", getattr(phantom, f"{role}_points"), delimiter=",", header="l,p"
            )
    rows = "".join(f"{k}/fixed.nrrd,{k}/moving.nrrd\n" for k in range(COUNT))
    Path("study/pairs.csv").write_text("fixed,moving\n" + rows)


@pytest.fixture
def same_as_single_runs(phantoms, singles):
    def check():
        for row, phantom, single in zip(summary(), phantoms, singles, strict=True):
            found = as_transform(f"out/{row['transform']}").map_points(phantom.fixed_points)
            assert np.abs(found - single.map_points(phantom.fixed_points)).max() < 1e-6

    return check


def test_a_second_run_redoes_only_what_changed(cli, study, same_as_single_runs):
    assert cli(BATCH).status == 0
    same_as_single_runs()
    first, names = stamps(), [row["transform"] for row in summary()]
    record = json.loads(Path("out", names[0]).with_suffix(".json").read_text())
    single = nonrigid.register("study/0/fixed.nrrd", "study/0/moving.nrrd", preset="fast")
    assert record["decisions"] == list(map(str, single.decisions)) != []
    Path("study/0/moving.nrrd").touch()
    shutil.copyfile("study/1/fixed.nrrd", "study/1/moving.nrrd")
    Path("out", names[2]).write_bytes(b"damaged")
    Path("out", names[3]).with_suffix(".json").write_text("{")
    assert "5 from an earlier run" in cli(BATCH).out
    assert {name for name, stamp in stamps().items() if stamp != first[name]} == set(names[1:4])
    assert Path("out", f"{names[2]}.old").read_bytes() == b"damaged"
    assert "0 from an earlier run" in cli(f"{BATCH} --no-bspline").out


def test_a_spreadsheet_s_list_with_a_bad_pair(cli, study, phantoms, singles):
    Path("study/pairs.csv").write_text(
        "\ufeffMy study;;\r\n\r\nName;Fixed;MOVING;Fixed landmarks;Moving landmarks;Age\r\n"
        "../up;=1+1;@absent.nrrd\r\n;;;\r\n"
        "A 1;0\\fixed.nrrd; 0/moving.nrrd;0/fixed.csv;0/moving.csv;61\r\n"
        "a 1;1/fixed.nrrd;\r\n",
        encoding="utf-8",
    )
    run = cli(f"{BATCH} --reports --volumes")
    assert run.status == 1 and "Line 4" in run.err and "columns age" in run.out
    bad, good, empty = summary()
    assert (bad["name"], bad["verdict"], bad["fixed"], bad["moving"]) == (
        "up",
        "error",
        "'=1+1",
        "'@absent.nrrd",
    )
    assert (empty["name"], empty["message"]) == ("a_1-2", "The moving cell is empty: give an image.")
    expected = nonrigid.tre(phantoms[0].fixed_points, phantoms[0].moving_points, singles[0]).mean
    assert (good["verdict"], float(good["tre_mean"])) == ("ok", pytest.approx(expected, abs=1e-4))
    assert {path.name for path in Path("out").iterdir()} == {
        "A_1.h5",
        "A_1.html",
        "A_1.json",
        "A_1.nrrd",
        "summary.csv",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2", "fixed and moving"),
        ("fixed,moving,fixed_msk\na,b,c", "fixed_mask"),
        ("fixed,moving,mask_fixed\na,b,c.nrrd", "rename it to fixed_mask if"),
        ("fixed,moving,ROI\na,b,c.nii.gz", "fixed_mask or moving_mask"),
        ("fixed,moving,Moving fiducials\na,b,c.fcsv", "moving_points"),
        ("fixed,moving,init\na,b,c.h5", "initial_transform"),
        ("fixed,moving,Grid spacing\na,b,5", "--grid-spacing"),
        ("fixed,moving\na,b,c", "line 2"),
    ],
)
def test_an_unclear_list_is_refused(refused, here, text, cause):
    Path("pairs.csv").write_text(text)
    refused("batch pairs.csv --output out", cause)


def test_the_summary_never_replaces_the_list(refused, here):
    Path("summary.csv").write_text("fixed,moving\na,b")
    refused("batch summary.csv --output .", "would replace an input")


@pytest.mark.parametrize("name", ["p1.json", "p1.h5", "p1.nrrd", "summary.csv"])
def test_files_of_others_are_not_replaced(refused, here, name):
    Path("pairs.csv").write_text("name,fixed,moving\np1,a,b")
    Path("out").mkdir(), Path("out", name).write_text('{"EchoTime": 0.03}')
    refused("batch pairs.csv --output out --volumes", name, "did not write")


def test_no_earlier_result_passes_for_a_later_one(cli, study):
    def run(moving, options=""):
        Path("study/pairs.csv").write_text(f"name,fixed,moving\np,0/fixed.nrrd,{moving}")
        status = cli(f"{BATCH} {options}").status
        return status, {path.name for path in Path("out").glob("p.*")}

    assert run("0/moving.nrrd", "--volumes") == (0, {"p.h5", "p.json", "p.nrrd"})
    assert run("0/fixed.nrrd") == (0, {"p.h5", "p.json", "p.nrrd.old"})
    earlier = Path("out/p.h5").read_bytes()
    assert run("absent.nrrd") == (1, {"p.h5.old", "p.json.old", "p.nrrd.old"})
    assert Path("out/p.h5.old").read_bytes() == earlier


def test_a_killed_local_worker_is_replaced(study, same_as_single_runs):
    process = started("--processes", "1")
    workers_of(process)[0].kill()
    assert len(stamps()) < COUNT
    assert process.wait(120) == 0
    same_as_single_runs()


def test_a_killed_run_leaves_no_worker_and_resumes(cli, study, same_as_single_runs):
    process = started("--processes", "1")
    process.suspend()
    second = cli(BATCH)
    (worker,) = workers_of(process)
    process.kill()
    assert second.status == 1 and "Another batch is running" in second.err
    process.wait()

    def ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(ended)
    finished = {name: t for name, t in stamps().items() if Path("out", name).with_suffix(".json").exists()}
    assert 0 < len(finished) < COUNT
    assert cli(BATCH).status == 0
    assert finished.items() < stamps().items()
    same_as_single_runs()


def test_a_cluster_survives_a_killed_worker_and_a_killed_client(cli, study, same_as_single_runs):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        process = started("--scheduler", address)
        psutil.Process(cluster.workers[0].pid).kill()
        assert len(stamps()) < COUNT
        assert process.wait(120) == 0
        same_as_single_runs()

        shutil.rmtree("out")
        process = started("--scheduler", address)
        process.kill()
        process.wait()
        record = next(Path("out").glob("*.json"))
        stamp = stamps()[record.with_suffix(".h5").name]
        assert cli(f"{BATCH} --scheduler {address}").status == 0
        assert stamps()[record.with_suffix(".h5").name] == stamp
        same_as_single_runs()


def test_a_cluster_without_workers_is_named_and_waited_for(study):
    distributed = pytest.importorskip("distributed")
    Path("study/pairs.csv").write_text("fixed,moving\n0/fixed.nrrd,0/moving.nrrd")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = [sys.executable, "-m", "nonrigid", *BATCH.split(), "--scheduler", cluster.scheduler_address]
        with open("log", "w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(lambda: "no workers" in Path("log").read_text())
            cluster.scale(1)
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert summary()[0]["verdict"] == "ok"
