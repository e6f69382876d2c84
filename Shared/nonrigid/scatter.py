"""Sums of values at repeated places, made without holding the interpreter."""

import copy
from functools import lru_cache

import numpy as np
from scipy import sparse


def scatter_add(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """`np.bincount(places, values, size)` for int32 `places`.

    That function makes other threads wait. A sparse row with repeated entries does not, but it trusts its
    indices, so they are checked here. Read as unsigned, a negative one is too large.
    """
    if (
        places.dtype != np.int32
        or places.size != values.size
        or places.view(np.uint32).max(initial=0) >= size
    ):
        raise IndexError(f"Each value needs an int32 place from 0 to {size - 1}.")
    row = copy.copy(_empty_row(size))
    row.data, row.indices, row.indptr = values.ravel(), places.ravel(), np.array([0, places.size], np.int32)
    return row.toarray()[0]


@lru_cache(64)
def _empty_row(size: int) -> sparse.csr_array:
    return sparse.csr_array((1, size))
