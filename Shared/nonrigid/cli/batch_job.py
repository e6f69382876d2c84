"""One pair of a batch: its work, and the record that lets a later run keep the result."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..api.register import register
from ..errors import RegistrationError, RegistrationWarning
from ..evaluation.carrying import carry_image
from ..files.image_writing import write_image
from ..files.outputs import write_text, write_together
from ..files.paths import PathLike, existing, explained, parts_of
from ..files.transforms import write_transform
from ..parallel import workers
from ..report.page import write_report
from ..version import VERSION
from .inputs import TITLES, Inputs

RECORD_FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    """A row of the summary. `verdict` is a registration's status, "error" or "pending"."""

    verdict: str
    transform: str = ""
    seconds: float | None = None
    tre_before: float | None = None
    tre_mean: float | None = None
    tre_maximum: float | None = None
    tre_independent: bool | None = None
    message: str = ""
    reused: bool = False

    @classmethod
    def columns(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if field.name != "reused"]

    def cells(self) -> list[object]:
        values = [getattr(self, column) for column in self.columns()]
        return [round(value, 4) if isinstance(value, float) else value for value in values]


@dataclass(frozen=True)
class Job:
    """Writes `stem` with each of `suffixes`, the transform's first."""

    stem: Path
    suffixes: tuple[str, ...]
    paths: dict[str, str]
    coordinates: str | None
    settings: dict[str, Any]

    @property
    def outputs(self) -> list[Path]:
        return [Path(f"{self.stem}{suffix}") for suffix in self.suffixes]

    @property
    def record(self) -> Path:
        return Path(f"{self.stem}.json")


def run_job(job: Job, threads: int) -> Outcome:
    """Whatever goes wrong with this pair must not end the others, so it is returned and not raised."""
    try:
        with workers(threads), warnings.catch_warnings():
            warnings.simplefilter("ignore", RegistrationWarning)
            recipe = _recipe(job)
            return _recorded(job, recipe) or _registered(job, recipe)
    except RegistrationError as error:
        return Outcome("error", message=str(error))
    except Exception as error:
        return Outcome("error", message=f"The registration ended with {error!r}.")


def _recipe(job: Job) -> dict[str, Any]:
    """All that the result depends on. Files count by content, so that a study can be moved or copied."""
    for role in {"fixed", "moving"} - job.paths.keys():
        raise RegistrationError(f"The {role} cell is empty: give an image.")
    inputs = {key: _digest(parts_of(existing(path, f"The {TITLES[key]}"))) for key, path in job.paths.items()}
    return {"version": VERSION, "settings": job.settings, "coordinates": job.coordinates, "inputs": inputs}


def _digest(files: Iterable[PathLike]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with explained(f"The file '{path}' cannot be read", "check it"), open(path, "rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _recorded(job: Job, recipe: dict[str, Any]) -> Outcome | None:
    """The earlier outcome, if it came from the same recipe and its files are as it left them."""
    try:
        record = json.loads(job.record.read_text(encoding="utf-8"))
        same = record["format"] == RECORD_FORMAT and record["recipe"] == recipe
        if same and all(record["outputs"][path.name] == _digest([path]) for path in job.outputs):
            return Outcome(**record["outcome"] | {"reused": True})
    except (OSError, ValueError, LookupError, TypeError, RegistrationError):
        pass
    return None


def _registered(job: Job, recipe: dict[str, Any]) -> Outcome:
    inputs = Inputs.read(job.paths, job.coordinates)
    result = register(**inputs.registration_keywords, **job.settings)
    evaluation = inputs.evaluate(result, thoroughly=".html" in job.suffixes)
    writers = {
        ".h5": lambda path: write_transform(result.transform, path),
        ".html": lambda path: write_report(path, evaluation, names=inputs.names),
        ".nrrd": lambda path: write_image(
            carry_image(inputs.images["moving"], result.transform, result.fixed_grid), path
        ),
    }
    write_together((path, writers[path.suffix]) for path in job.outputs)
    outcome = Outcome(
        result.verdict.status,
        job.outputs[0].name,
        result.seconds,
        message=" ".join((*result.verdict.findings, evaluation.stray_landmarks)).strip(),
    )
    if (before := evaluation.tre_before) and (after := evaluation.tre):
        outcome = dataclasses.replace(
            outcome,
            tre_before=before.mean,
            tre_mean=after.mean,
            tre_maximum=after.maximum,
            tre_independent=after.independent,
        )
    outputs = {path.name: _digest([path]) for path in job.outputs}
    record = {
        "format": RECORD_FORMAT,
        "recipe": recipe,
        "outputs": outputs,
        "outcome": dataclasses.asdict(outcome),
    }
    write_text(json.dumps(record, indent=2), job.record)
    return outcome
