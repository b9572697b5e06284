"""Intervals, paired tests and scores of probabilities. The independent unit is the image."""

import numpy as np

LEAST_PROBABILITY = 1e-12  # one confident mistake would otherwise make the NLL infinite
CALIBRATION_BINS = 15


def interval(right: np.ndarray, asked: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """An interval for Σ right / Σ asked, given both for each image.

    Each end is a quantile of the Bayesian bootstrap over images, with one imaginary image added
    that is all wrong (for the lower end) or all right. So it does not shrink to a point at 100%,
    and with one question an image it is exactly Clopper and Pearson's. The bootstrap's
    distribution is taken as the beta with its mean and variance.
    """
    from scipy.special import betaincinv

    def end(imagined: float, quantile: float) -> float:
        sizes = np.append(asked, asked.mean())
        hits = np.append(right, imagined * asked.mean())
        mean, n = hits.sum() / sizes.sum(), len(sizes)
        variance = np.square(hits - mean * sizes).sum() / sizes.sum() ** 2 * n / (n + 1)
        if variance < 1e-24:
            return imagined
        concentration = mean * (1 - mean) / variance - 1
        return float(betaincinv(mean * concentration, (1 - mean) * concentration, quantile))

    return end(0.0, (1 - level) / 2), end(1.0, (1 + level) / 2)


def signed_rank_p(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test on one difference for each image."""
    from scipy.stats import wilcoxon

    differences = differences.round(12)  # or 0.3 − 0.2 and 0.2 − 0.1 would not rank as a tie
    if not differences.any():
        return 1.0
    return float(wilcoxon(differences).pvalue)  # pyright: ignore[reportAttributeAccessIssue]


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction, which bounds the chance of any false finding."""
    order = p_values.argsort()
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()]


def probability_scores(
    probabilities: np.ndarray, of_truth: np.ndarray, correct: np.ndarray
) -> dict[str, float]:
    """`of_truth` is the probability that each question's true answer was given."""
    confidence, accuracy, share = reliability(probabilities.max(1), correct)
    return {
        "nll": -float(np.log(of_truth.clip(LEAST_PROBABILITY, 1)).mean()) + 0.0,
        "brier": float((np.square(probabilities).sum(1) - 2 * of_truth + 1).mean()),
        "ece": float((share * np.abs(accuracy - confidence)).sum()),
    }


def reliability(
    confidence: np.ndarray, correct: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each occupied bin of equal width: mean confidence, accuracy, and share of questions."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidence)[used] / counts[used],
        np.bincount(bins, correct)[used] / counts[used],
        counts[used] / len(bins),
    )
