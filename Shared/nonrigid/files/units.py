"""The units and scales that file headers name."""

import numpy as np

from ..errors import RegistrationError

SECONDS = {
    "ns": 1e-9,
    "µs": 1e-6,
    "us": 1e-6,
    "ms": 1e-3,
    "msec": 1e-3,
    "usec": 1e-6,
    "min": 60.0,
    "h": 3600.0,
}
_MILLIMETRES = {
    1e-7: ("å", "angstrom"),
    1e-6: ("nm", "nanometer", "nanometre"),
    1e-3: ("um", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"),
    1.0: ("mm", "millimeter", "millimetre", "pixel", "px", "voxel", "unknown", "???", ""),
    10.0: ("cm", "centimeter", "centimetre"),
    25.4: ("in", "inch", "inches"),
    1e3: ("m", "meter", "metre"),
}


def millimetres(unit: str, name: str) -> float:
    """The length of one `unit`. Where a file has none, a unit is taken as a millimetre."""
    word = unit.strip().casefold()
    for length, words in _MILLIMETRES.items():
        if word in words or (len(word) > 3 and word.removesuffix("s") in words):
            return length
    raise RegistrationError(f"{name} gives lengths in the unknown unit '{unit}': save it in millimetres.")


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """The values that `stored` stands for, as int16 where they fit it, and else as float32."""
    if (slope, intercept) == (1, 0):
        return stored
    values = stored * float(slope) + intercept
    whole = slope % 1 == intercept % 1 == 0 and np.abs(values).max() < 2**15
    return values.astype(np.int16 if whole else np.float32)
