"""Checks and messages that every reader shares."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import RegistrationError

PathLike = str | os.PathLike[str]
_SECOND_SUFFIXES = {".mhd": ".raw", ".nhdr": ".raw", ".hdr": ".img", ".img": ".hdr"}


def existing(path: PathLike, name: str) -> Path:
    """`name` begins a sentence, as in "The fixed image"."""
    if not os.path.exists(path):
        raise RegistrationError(f"{name} '{path}' does not exist: check the path.")
    if not os.access(path, os.R_OK):
        raise RegistrationError(f"{name} '{path}' may not be read: check its permissions.")
    return Path(path)


def suffix_of(path: PathLike) -> str:
    """The ending that names the format, in lower case: ".nii.gz" or ".nrrd"."""
    suffixes = Path(path).suffixes
    return "".join(suffixes[-2:] if Path(path).suffix.lower() == ".gz" else suffixes[-1:]).lower()


def parts_of(path: PathLike) -> list[Path]:
    """The files that make up an image: a folder's contents, or a file and the data file that it points to."""
    path = Path(path)
    if os.path.isdir(path):
        return sorted(file for file in path.iterdir() if file.is_file())
    second = _SECOND_SUFFIXES.get(path.suffix.lower())
    if second == ".raw" and os.path.isfile(path) and os.access(path, os.R_OK):
        named = re.search(rb"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", path.read_bytes(), re.MULTILINE)
        if named:
            return [path, path.parent / os.fsdecode(named[1])]
    return [path, path.with_suffix(second)] if second else [path]


def read_text(path: PathLike, name: str) -> str:
    try:
        text = existing(path, name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RegistrationError(f"{name} '{path}' is not UTF-8 text: save it as UTF-8.") from None
    except OSError as error:
        raise RegistrationError(f"{name} '{path}' cannot be read ({error.strerror}): give a file.") from None
    if not text.strip():
        raise RegistrationError(f"{name} '{path}' is empty: save it again.")
    return text


@contextmanager
def explained(problem: str, remedy: str) -> Iterator[None]:
    """Turn SimpleITK's many-line exceptions, and the system's, into one line."""
    try:
        yield
    except OSError as error:
        raise RegistrationError(
            f"{problem} ({error.strerror or ' '.join(str(error).split())}): {remedy}."
        ) from error
    except RuntimeError as error:
        reason = re.sub(r"^.*(ERROR: |\(0x\w+\): |:\d+:\n|\[nrrd\] \w+: )", "", str(error), flags=re.DOTALL)
        reason = re.sub(r"\s*(Reason:|The usual cause|Tried to create).*", "", reason, flags=re.DOTALL)
        raise RegistrationError(
            f"{problem} ({' '.join(reason.split())[:200].rstrip('.')}): {remedy}."
        ) from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Name an image that its library cannot read. A damaged file may raise an error of any class."""
    with explained(f"{name} cannot be read", "give a whole image file, such as NRRD, NIfTI or PNG"):
        try:
            yield
        except (RegistrationError, MemoryError, OSError, RuntimeError):
            raise
        except Exception as error:
            raise RuntimeError(str(error) or type(error).__name__) from error


def library(module: str, name: str, package: str = "") -> Any:
    """A reader that is installed with the engine, but that Slicer may lack."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RegistrationError(
            f"{name} needs the Python package {package or module}: install it, or load the file in Slicer."
        ) from None
