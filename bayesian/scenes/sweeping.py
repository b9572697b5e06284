"""The compiled loops of the Gibbs sampler, apart so that numba loads only when it is used."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

FLOOR = 60.0  # no placement is proposed more than so many nats less often than the best

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
_summing = numba.njit(error_model="numpy", fastmath={"reassoc"})
# These allocate nothing, and counting references to their arrays would take most of their time.
_part = numba.njit(**dict[str, Any](error_model="numpy", _nrt=False, forceinline=True))


class Board(NamedTuple):
    """A world's geometry, and the weight of a pixel."""

    places: np.ndarray  # [placements, 3]: the shape, and the top and left of its square
    masks: np.ndarray  # [shapes, width, width] bool
    spacing: int
    inside: np.ndarray  # these two are `disc_tables`
    clear_of: np.ndarray
    evidence: float


class Tables(NamedTuple):
    """Of one image; or of several, along a first axis."""

    seen: np.ndarray  # [size, size], as `color_numbers`
    gains: np.ndarray  # [objects, placements]: in agreeing pixels, for each object alone
    weights: np.ndarray  # the same: its posterior alone, not normalised
    sums: np.ndarray  # the running sums of those


@_part
def _covers(board: Board, placement: int, y: int, x: int) -> bool:
    row, column = y - board.places[placement, 1], x - board.places[placement, 2]
    width = board.masks.shape[1]
    inside = 0 <= row < width and 0 <= column < width
    return inside and bool(board.masks[board.places[placement, 0], row, column])


@_part
def _offset(board: Board, state: np.ndarray, i: int, j: int) -> tuple[int, int]:
    """Of object j from object i: x and y."""
    places = board.places
    return places[state[j], 2] - places[state[i], 2], places[state[j], 1] - places[state[i], 1]


@_part
def _gain(board: Board, seen: np.ndarray, state: np.ndarray, i: int, within: int) -> int:
    """In agreeing pixels, over a white image: of the part of i that object `within` covers too.

    A pixel counts only for the first later object that covers it.
    """
    width = board.masks.shape[1]
    dx, dy = _offset(board, state, i, within)
    top, left, gain = board.places[state[i], 1], board.places[state[i], 2], 0
    for y in range(top + max(0, dy), top + width + min(0, dy)):
        for x in range(left + max(0, dx), left + width + min(0, dx)):
            counts = _covers(board, state[i], y, x) and _covers(board, state[within], y, x)
            for j in range(i + 1, within):
                counts = counts and not _covers(board, state[j], y, x)
            gain += counts * (int(seen[y, x] == i) - int(seen[y, x] == -1))
    return gain


@_part
def _hidden(board: Board, seen: np.ndarray, state: np.ndarray) -> int:
    """What objects would gain alone, but lose under later ones."""
    lost, width = 0, board.masks.shape[1]
    for i in range(len(state)):
        for j in range(i + 1, len(state)):
            dx, dy = _offset(board, state, i, j)
            if abs(dx) < width and abs(dy) < width:
                lost += _gain(board, seen, state, i, j)
    return lost


@_part
def _blockers(board: Board, state: np.ndarray, i: int) -> tuple[int, int]:
    """How many objects are too close to object i, and the last of them."""
    count, last = 0, -1
    for j in range(len(state)):
        dx, dy = _offset(board, state, i, j)
        if j != i and dx * dx + dy * dy < board.spacing**2:
            count, last = count + 1, j
    return count, last


@_part
def _log_prior(board: Board, state: np.ndarray, disc: np.ndarray) -> float:
    """Each object is uniform among the cells that the earlier leave free. `disc` is scratch."""
    free = len(board.inside) ** 2
    choices = 1.0
    reach = 2 * board.spacing
    for i in range(len(state) - 1):
        x, y = board.places[state[i], 2], board.places[state[i], 1]
        for n in range(len(disc)):
            disc[n] = board.inside[x, y, n]
        for j in range(i):
            dx, dy = _offset(board, state, i, j)
            if dx * dx + dy * dy < reach**2:
                clear = board.clear_of[dx + reach, dy + reach]
                for n in range(len(disc)):
                    disc[n] &= clear[n]
        for n in range(len(disc)):
            free -= disc[n]
        choices *= free
    return -math.log(choices)


@_compiled
def agreements(
    board: Board, seen: np.ndarray, states: np.ndarray, image_of: np.ndarray, out: np.ndarray
) -> None:
    """For [particles, objects] states: how many more pixels agree than with a white image."""
    for n, state in enumerate(states):
        image = seen[image_of[n]]
        out[n] = -_hidden(board, image, state)
        for i in range(len(state)):
            out[n] += _gain(board, image, state, i, i)


@_compiled
def tabulate(evidence: float, gains: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Fills the `weights` and `sums` of `Tables`."""
    by_loss = np.exp(-np.minimum(FLOOR, evidence * np.arange(gains.max() - gains.min() + 1)))
    for n, i in np.ndindex(gains.shape[:2]):
        best, total = gains[n, i].max(), 0.0
        for placement, gain in enumerate(gains[n, i]):
            total += by_loss[best - gain]
            weights[n, i, placement], sums[n, i, placement] = by_loss[best - gain], total


@_compiled
def _log_weight(board: Board, tables: Tables, state: np.ndarray, disc: np.ndarray) -> float:
    """The posterior over the product of the objects' own weights. −∞ if two are too close."""
    gain = -_hidden(board, tables.seen, state)
    log_own = 0.0
    for i, placement in enumerate(state):
        if _blockers(board, state, i)[0]:
            return -math.inf
        gain += tables.gains[i, placement]
        log_own += math.log(tables.weights[i, placement])
    return board.evidence * gain + _log_prior(board, state, disc) - log_own


@_summing
def _draw_free(board: Board, weights: np.ndarray, state: np.ndarray, i: int, u: float) -> float:
    """Moves object i to a place that the others leave free. Returns all such places' weight."""
    side = len(board.inside)
    spacing = board.spacing
    free = np.ones((side, side))
    for j, placement in enumerate(state):
        top, left = board.places[placement, 1], board.places[placement, 2]
        for y in range(max(0, top - spacing + 1), min(side, top + spacing) if j != i else 0):
            half = int(math.sqrt(spacing**2 - 1 - (y - top) ** 2) + 1e-6)
            free[y, max(0, left - half) : left + half + 1] = 0
    rows = weights.reshape(-1, side)
    totals = np.empty(len(rows))
    for row in range(len(rows)):
        own, mask, total = rows[row], free[row % side], 0.0
        for x in range(side):
            total += own[x] * mask[x]
        totals[row] = total
    running = np.cumsum(totals)
    if running[-1] > 0:
        row = np.searchsorted(running, (1 - u) * running[-1])
        share = (running[row] - (1 - u) * running[-1]) / totals[row]
        within = np.cumsum(rows[row] * free[row % side])
        state[i] = row * side + np.searchsorted(within, max(1e-12, 1 - share) * within[-1])
    return running[-1]


@_compiled
def _sweep(
    board: Board, tables: Tables, uniforms: np.ndarray, state: np.ndarray, disc: np.ndarray
) -> None:
    objects, tried = len(state), state.copy()
    current = _log_weight(board, tables, state, disc)
    for move in range(len(uniforms)):
        u_object, u_place, u_free, u_accept = uniforms[move]
        alone = move % 2 == 0  # the objects go in turn; but who may push another is left to chance
        i = move // 2 % objects if alone else int(u_object * objects)
        for n in range(objects):
            tried[n] = state[n]
        tried[i] = np.searchsorted(tables.sums[i], (1 - u_place) * tables.sums[i, -1])
        blockers, j = _blockers(board, tried, i)
        log_odds = 0.0
        if alone and blockers:
            _draw_free(board, tables.weights[i], tried, i, u_free)
        elif blockers == 1:  # i pushes j out. In the reverse move, j pushes i back
            there = _draw_free(board, tables.weights[j], tried, j, u_free) / tables.sums[j, -1]
            back = _draw_free(board, tables.weights[i], state.copy(), i, 0.0) / tables.sums[i, -1]
            log_odds = math.log(there) - math.log(back)
        elif blockers or tried[i] == state[i]:
            continue
        proposed = _log_weight(board, tables, tried, disc)
        # A chain that starts with two objects too close has no posterior to respect yet.
        if current == -math.inf or math.log(u_accept) < proposed - current + log_odds:
            current = proposed
            for n in range(objects):
                state[n] = tried[n]


@_compiled
def sweep(board: Board, tables: Tables, uniforms: np.ndarray, states: np.ndarray) -> None:
    """Changes [images, chains, objects] states, by [images, chains, moves, 4] uniforms."""
    disc = np.empty(board.inside.shape[2], np.uint8)
    for n, chain in np.ndindex(states.shape[:2]):
        own = Tables(tables.seen[n], tables.gains[n], tables.weights[n], tables.sums[n])
        _sweep(board, own, uniforms[n, chain], states[n, chain], disc)
