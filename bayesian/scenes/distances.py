"""The compiled loop of the pixel likelihood, apart so that numba loads only when it is used."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def squared_distances(rendered: np.ndarray, observed: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Between each row of `rendered` and the row of `observed` that `rows` names; both uint8."""
    distances = np.empty(len(rendered), np.int64)
    for n in range(len(rendered)):
        ours, theirs, total = rendered[n], observed[rows[n]], 0
        for i in range(len(ours)):
            difference = np.int32(ours[i]) - np.int32(theirs[i])
            total += np.int32(difference * difference)
        distances[n] = total
    return distances
