"""Ways in which accuracy alone can flatter a method. Each reads one result's predictions."""

import numpy as np
import pandas as pd

from . import statistics

ENOUGH_CHANCES = 30  # to give another answer, before a method that never does is called blind


def mean_score(scores: np.ndarray) -> float | None:
    """Of those that are not NaN, if there are any."""
    scored = scores[~np.isnan(scores)]
    return float(scored.mean()) if len(scored) else None


def pair_accuracy(frame: pd.DataFrame) -> float | None:
    """How often a question is right on both images of a pair."""
    pairs = frame["correct"].groupby([frame["image"] // 2, frame["question"]], observed=True)
    both = pairs.all()[pairs.size() == 2]
    return float(both.mean()) if len(both) else None


def uncommon_accuracy(frame: pd.DataFrame) -> float | None:
    """Accuracy where the answer is not the commonest that the same text has in the suite."""
    question, truth = (frame[name].cat.codes.to_numpy(np.int64) for name in ("question", "truth"))
    scores = frame["accuracy"].to_numpy()
    answers = truth.max() + 1
    if not (scored := ~np.isnan(scores)).any():
        return None
    own = (question * answers + truth)[scored]
    pairs, counts = np.unique(own, return_counts=True)
    by_count = pairs[np.argsort(-counts, kind="stable")]
    commonest = by_count[np.unique(by_count // answers, return_index=True)[1]]
    uncommon = ~np.isin(own, commonest)
    return float(scores[scored][uncommon].mean()) if uncommon.any() else None


def is_blind(frame: pd.DataFrame) -> bool:
    """Whether its answers follow from the question alone, or from the image alone.

    This goes by what it said, so it also knows a file of predictions, or a network that collapsed.
    """
    truth, answer = (frame[name].cat.codes.to_numpy() for name in ("truth", "answer"))
    for given in (frame["question"].cat.codes, frame["image"]):
        _, firsts, group = np.unique(given.to_numpy(), return_index=True, return_inverse=True)
        first = firsts[group]
        if (truth != truth[first]).sum() >= ENOUGH_CHANCES and (answer == answer[first]).all():
            return True
    return False


def probability_scores(frame: pd.DataFrame) -> dict[str, float | None]:
    """For a method that gives probabilities. `unlearnt`: how often the truth is not among them."""
    scored = frame["accuracy"].notna().to_numpy()
    if "confidence" not in frame or not scored.any():
        return dict.fromkeys(["nll", "brier", "ece", "unlearnt"])
    names = "confidence", "truth_probability", "squared_probabilities", "accuracy"
    confidence, of_truth, squares, scores = (frame[name].to_numpy(float)[scored] for name in names)
    figures = statistics.probability_scores(confidence, np.nan_to_num(of_truth), squares, scores)
    return {**figures, "unlearnt": float(np.isnan(of_truth).mean())}


def image_means(frame: pd.DataFrame) -> dict[str, float | None]:
    """Scene accuracy and each of the method's own diagnostics, averaged over images."""
    first = np.flatnonzero(np.diff(frame["image"].to_numpy(), prepend=-1))
    own = {c.removeprefix("diagnostic_"): c for c in frame.columns if c.startswith("diagnostic_")}
    columns = {"scene_accuracy": "scene_correct", "ess": "diagnostic_ess", **own}
    return {
        name: float(frame[column].to_numpy()[first].mean()) if column in frame else None
        for name, column in columns.items()
    }
