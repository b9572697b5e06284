"""The posterior over CLEVR's scenes, as the few that are most probable.

An object's pose and the camera are fitted, so particles differ only in which objects there are and
in their attributes. Those can be searched, which finds rarer scenes than sampling would.
"""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ...datasets.clevr.prior import FEWEST_OBJECTS
from ...datasets.clevr.schema import MOST_OBJECTS, SCHEMA
from ...datasets.scenes import ABSENT
from ...harness.contract.prediction import Posterior
from ..scenes.importance import Inference
from .likelihood import Fit, Window
from .network import NEAR, Sightings
from .objects import Objects
from .prior import locate_camera, log_prior

MOST_PARTICLES = 10_000
TEMPERATURE = 1.0
WIDTH = 50.0  # how many pixels count as one
KEPT, RENDERED = 14.0, 6.0  # how far below an object's likeliest account, in log q, another may be
MOST_KEPT, MOST_RENDERED = 24, 3  # accounts of one object; rendered in each of two rounds
MOST_DOUBTED = 4  # objects whose accounts are rendered
TOO_FEW = -20.0  # the log prior of fewer objects than CLEVR has
_WORDS = itertools.product(*(range(len(words)) for words in SCHEMA.attributes.values()))
_ACCOUNTS = np.array([(ABSENT,) * len(SCHEMA.attributes), *_WORDS])


class Candidate(NamedTuple):
    """Rival accounts of what is at one place, the proposal's favourite first."""

    rivals: Objects
    log_weights: np.ndarray
    depth: float


def infer(
    images: Tensor, seen: Sightings, particles: int, temperature: float | None, width: float | None
) -> Inference:
    found, cameras, weights = [], [], []
    on_cpu = Sightings(seen.places.cpu().double(), seen.outputs.cpu().double())
    for n, image in enumerate(images.cpu().numpy()):
        candidates = _candidates(on_cpu[n], temperature or TEMPERATURE)
        present = (likeliest := _likeliest(candidates)).present
        camera = locate_camera(likeliest[present], np.array([c.depth for c in candidates])[present])
        if particles > 1:
            candidates = _compared(image, camera, candidates, width or WIDTH)
        objects, log_weights = _search(candidates, camera, particles)
        found.append(objects)
        cameras += [camera] * len(log_weights)
        weights.append(softmax(log_weights))

    device = images.device
    counts = torch.tensor([*map(len, weights)])
    scenes = _joined(found).scenes(np.array(cameras)).to(device)
    image_of = torch.repeat_interleave(counts).to(device)
    posterior = Posterior(scenes, image_of, torch.from_numpy(np.concatenate(weights)).to(device))
    return Inference(posterior, {"distinct_particles": counts.double()})


def _candidates(seen: Sightings, temperature: float) -> list[Candidate]:
    seen = seen[seen.log_odds.argsort(descending=True, stable=True)]
    there = torch.nn.functional.logsigmoid(seen.log_odds)[:, None]
    for own, words in zip(seen.log_words.values(), _ACCOUNTS[1:].T, strict=True):
        there = there + own[:, words]
    log_q = torch.cat([torch.nn.functional.logsigmoid(-seen.log_odds)[:, None], there], 1)
    log_q = (log_q / temperature).numpy()
    poses = torch.cat([seen.centres, seen.rotations[:, None]], 1).numpy()
    # Two peaks may be one object, and then the surer speaks for it.
    repeats = (torch.cdist(seen.centres, seen.centres) < NEAR).tril(-1).any(1)

    candidates = []
    for n in np.flatnonzero(~repeats.numpy()):
        order = np.argsort(-log_q[n], kind="stable")[:MOST_KEPT]
        order = order[log_q[n, order] > log_q[n].max() - KEPT]
        rivals = Objects(_ACCOUNTS[order], np.tile(poses[n], (len(order), 1)))
        candidates.append(Candidate(rivals, log_q[n, order], float(seen.depths[n])))
    return candidates


def _compared(
    image: np.ndarray, camera: np.ndarray, candidates: list[Candidate], width: float
) -> list[Candidate]:
    """With the likelihood in the weights, where the proposal leaves any doubt."""
    candidates = list(candidates)
    margins = [own[0] - own[1] if len(own) > 1 else np.inf for _, own, _ in candidates]
    for n in np.argsort(margins, kind="stable")[:MOST_DOUBTED]:
        if margins[n] >= RENDERED:
            break
        others = _likeliest(candidates)[np.arange(len(candidates)) != n]
        rivals, log_q, depth = candidates[n]
        window = Window(image, camera, others[others.present], rivals[rivals.present][:1])
        fits = _fits(window, rivals, log_q)

        # An account that is not rendered is taken to fit as badly as the worst that is.
        worst = min(fit.log_likelihood for fit in fits.values())
        poses, log_weights = rivals.poses.copy(), log_q.copy()
        for row, fit in fits.items():
            poses[row] = fit.pose
            log_weights[row] += (fit.log_likelihood - worst) / width
        candidates[n] = Candidate(rivals.posed(poses), log_weights, depth)
    return candidates


def _fits(window: Window, rivals: Objects, log_q: np.ndarray) -> dict[int, Fit]:
    """By row: the proposal's favourites, and then others that differ from the best in one word."""
    likely = np.flatnonzero(log_q > log_q[0] - RENDERED)[:MOST_RENDERED].tolist()
    fits = {row: window.fit(rivals.words[row], rivals.poses[row]) for row in likely}
    best = max(fits, key=lambda row: fits[row].log_likelihood)
    similar = ((rivals.words != rivals.words[best]).sum(1) == 1) & (log_q > log_q[best] - RENDERED)
    for row in [row for row in np.flatnonzero(similar).tolist() if row not in fits][:MOST_RENDERED]:
        fits[row] = window.fit(rivals.words[row], fits[best].pose)
    return fits


def _search(
    candidates: list[Candidate], camera: np.ndarray, particles: int
) -> tuple[Objects, np.ndarray]:
    """A beam search, one candidate at a time. Gives [particles, objects] and their log weights."""
    accounts = _joined([candidate.rivals for candidate in candidates])
    alone, together = log_prior(accounts, camera)
    if particles == 1:  # nothing is weighed, so this is the proposal alone
        alone, together = 0 * alone, 0 * together
    chosen = np.zeros((1, 0), int)
    log_weights = np.zeros(1)
    first = 0
    for candidate in candidates:
        own = first + np.arange(len(candidate.log_weights))
        longer = log_weights[:, None] + candidate.log_weights + alone[own]
        longer += together[chosen[..., None], own].sum(1)
        count = accounts.present[chosen].sum(1, keepdims=True) + accounts.present[own]
        first += len(own)
        if (count <= MOST_OBJECTS).any():
            longer[count > MOST_OBJECTS] = -np.inf
        best = np.argsort(-longer, axis=None, kind="stable")[:particles]
        rows, columns = np.unravel_index(best, longer.shape)
        chosen = np.column_stack([chosen[rows], own[columns]])
        log_weights = longer[rows, columns]

    present = accounts.present[chosen]
    log_weights = log_weights + TOO_FEW * (present.sum(1) < FEWEST_OBJECTS)
    order = np.argsort(~present, axis=1, kind="stable")[:, :MOST_OBJECTS]
    objects = accounts[np.take_along_axis(chosen, order, 1)]
    spare = MOST_OBJECTS - order.shape[1]
    padding = (0, 0), (0, spare), (0, 0)
    words = np.pad(objects.words, padding, constant_values=ABSENT)
    return Objects(words, np.pad(objects.poses, padding, mode="edge")), log_weights


def _likeliest(candidates: list[Candidate]) -> Objects:
    return _joined([c.rivals[[c.log_weights.argmax()]] for c in candidates])


def _joined(parts: list[Objects]) -> Objects:
    words, poses = [part.words for part in parts], [part.poses for part in parts]
    return Objects(np.concatenate(words), np.concatenate(poses))
