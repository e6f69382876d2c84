"""Nonrigid, multimodal image registration.

Points are in LPS millimetres. A transform maps points of the fixed image to points of the moving image.
Names are imported on first use, so that opening a Slicer module or asking for help stays instant.
"""

from importlib import import_module
from typing import Any

from .version import VERSION as __version__  # noqa: F401

_HOMES = {
    "Cancelled": "errors",
    "FilterBank": "measures.pcanet",
    "Grid": "images.grid",
    "Image": "images.image",
    "Progress": "api.result",
    "RegistrationError": "errors",
    "RegistrationWarning": "errors",
    "Result": "api.result",
    "Settings": "settings",
    "Transform": "transforms.chain",
    "as_transform": "files.transforms",
    "evaluate": "evaluation.evaluate",
    "make_phantom": "phantom",
    "psr_image": "api.training",
    "register": "api.register",
    "register_sequence": "api.sequence",
    "train": "api.training",
    "tre": "evaluation.tre",
    "write_report": "report",
    "write_transform": "files.transforms",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nonrigid' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
