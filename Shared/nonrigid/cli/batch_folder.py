"""A batch's output folder: one batch at a time, and no harm to the files of others."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import RegistrationError
from ..files.outputs import write_text, writing
from ..files.paths import read_text
from ..files.tables import find_table, table_text
from .batch_job import Job, Outcome
from .batch_list import Pair
from .batch_record import Record

_COLUMNS = ["name", "fixed", "moving", *Outcome.columns()]


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Lock the folder. The system lets go of it however this process ends."""
    path = folder / ".nonrigid.lock"
    with writing(path):
        descriptor = _locked(path)
    if descriptor is None:
        raise RegistrationError(
            f"Another batch is running in the folder '{folder}': wait for it, or choose another folder."
        )
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


def check_ownership(jobs: Sequence[Job], summary: Path) -> None:
    """Refuse to take the place of a file unless a record, or the summary, shows that a batch wrote it."""
    finished = _finished_names(summary)
    foreign = [summary] if finished is None else []
    for job in jobs:
        record = Record.read(job.record)
        if record:
            foreign += [path for path in job.outputs if path.exists() and path.name not in record.outputs]
        elif job.stem.name not in (finished or ()):
            foreign += [path for path in (*job.outputs, job.record) if path.exists()]
    if foreign:
        more = f" and {len(foreign) - 1} more" if foreign[1:] else ""
        raise RegistrationError(
            f"The batch would replace '{foreign[0]}'{more}, which it did not write: "
            "move what is in the way, or choose another folder."
        )


def write_summary(pairs: Sequence[Pair], outcomes: Sequence[Outcome], path: Path) -> None:
    rows = [[p.name, p.cells["fixed"], p.cells["moving"], *o.cells()] for p, o in zip(pairs, outcomes)]
    write_text("\ufeff" + table_text([_COLUMNS, *rows]), path)


def _finished_names(summary: Path) -> set[str] | None:
    """The pairs that an earlier summary gives a transform. None if the file is not just a summary."""
    if not summary.exists():
        return set()
    try:
        table = find_table(read_text(summary, "The summary"), _COLUMNS.__eq__, "The summary")
    except RegistrationError:
        return None
    return {row.cell(0) for row in table[1] if row.cell(_COLUMNS.index("transform"))} if table else None


def _locked(path: Path) -> int | None:
    if sys.platform == "win32":
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            return None
    import fcntl

    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), path.stat()):  # else its last holder has just removed it
            return descriptor
    except (BlockingIOError, FileNotFoundError):
        pass
    except OSError:  # some cluster file systems have no locks
        return descriptor
    os.close(descriptor)
    return None
