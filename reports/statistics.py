"""Intervals, paired tests and scores of probabilities. Images and seeds are the random units.

`right` is [seeds, images]: the sum of an image's questions' scores, out of the `asked` [images].
"""

import numpy as np

LEAST_PROBABILITY = 1e-12  # one confident mistake would otherwise make the NLL infinite
CALIBRATION_BINS = 15
MOST_EXACT = 200  # images that differ; beyond it, the signed-rank statistic is as good as normal


def interval(right: np.ndarray, asked: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """An interval for the accuracy over all such images and, given several, over all seeds.

    The half-widths for images and for seeds add in squares (Banerjee, 1961), less the noise of
    single answers, which both of them hold.
    """
    from scipy.special import ndtri, stdtrit

    low, high = _over_images(right.mean(0), asked, level)
    if not (between := _seed_variance(right, asked)):
        return low, high
    quantile, mean = (1 + level) / 2, right.mean(0).sum() / asked.sum()
    seeds = stdtrit(len(right) - 1, quantile) ** 2 * between
    more = max(0, seeds - ndtri(quantile) ** 2 * _noise_variance(right, asked))
    below, above = np.sqrt(np.square([mean - low, high - mean]) + more)
    return max(0.0, float(mean - below)), min(1.0, float(mean + above))


def _over_images(right: np.ndarray, asked: np.ndarray, level: float) -> tuple[float, float]:
    """Each end is a quantile of the Bayesian bootstrap over images, with one imaginary image added
    that is all wrong (for the lower end) or all right. So it does not shrink to a point at 100%,
    and with one question an image it is exactly Clopper and Pearson's. The bootstrap's
    distribution is taken as the beta with its mean and variance.
    """
    from scipy.special import betaincinv

    def end(imagined: float, quantile: float) -> float:
        sizes = np.append(asked, asked.mean())
        hits = np.append(right, imagined * asked.mean())
        mean = hits.sum() / sizes.sum()
        n = len(sizes)
        variance = np.square(hits - mean * sizes).sum() / sizes.sum() ** 2 * n / (n + 1)
        if variance < 1e-24:
            return imagined
        concentration = mean * (1 - mean) / variance - 1
        return float(betaincinv(mean * concentration, (1 - mean) * concentration, quantile))

    return end(0.0, (1 - level) / 2), end(1.0, (1 + level) / 2)


def _seed_variance(right: np.ndarray, asked: np.ndarray) -> float:
    """Of the mean accuracy, from how far the seeds' own lie apart."""
    totals = right.sum(1)
    return float(totals.var(ddof=1) / asked.sum() ** 2 / len(right)) if np.ptp(totals) else 0.0


def _noise_variance(right: np.ndarray, asked: np.ndarray) -> float:
    """Of the mean accuracy, from what neither the seed nor the image explains."""
    if (seeds := len(right)) == 1:
        return 0.0
    apart = right - right.mean(0)
    residuals = apart - np.outer(apart.sum(1), asked / asked.sum())
    return float(np.square(residuals).sum() / asked.sum() ** 2 / (seeds - 1) / seeds)


def difference_p(ours: np.ndarray, theirs: np.ndarray, asked: np.ndarray) -> float:
    """The two-sided p-value of two methods' difference on the same images.

    It must pass the signed-rank test over images and, where seeds differ, the test that `interval`
    amounts to, with Welch's degrees of freedom for the two sets of seeds.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtri, stdtr

    gaps = ours.mean(0) - theirs.mean(0)
    over_images = signed_rank_p(gaps / asked)
    spreads = [(v, len(r) - 1) for r in (ours, theirs) if (v := _seed_variance(r, asked))]
    if not spreads:
        return over_images
    difference = gaps.sum() / asked.sum()
    seeds = sum(v for v, _ in spreads)
    freedom = seeds**2 / sum(v**2 / degrees for v, degrees in spreads)
    images = np.square(gaps - difference * asked).sum() / asked.sum() ** 2
    images = max(0, images - _noise_variance(ours, asked) - _noise_variance(theirs, asked))

    def excess(t: float) -> float:
        z = ndtri(max(stdtr(freedom, -t), 1e-300))
        return t**2 * seeds + z**2 * images - difference**2

    t = brentq(excess, 0, 2 * abs(difference) / seeds**0.5) if difference else 0
    return max(over_images, 2 * float(stdtr(freedom, -t)))  # pyright: ignore


def signed_rank_p(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test on one difference for each image. Exact, even with tied ranks."""
    from scipy.stats import rankdata, wilcoxon

    differences = differences.round(12)  # or 0.3 − 0.2 and 0.2 − 0.1 would not rank as a tie
    differences = differences[differences != 0]
    if len(differences) > MOST_EXACT:
        return float(wilcoxon(differences).pvalue)  # pyright: ignore[reportAttributeAccessIssue]
    ranks = (2 * rankdata(abs(differences))).astype(int)  # doubled, since a tie's can end in ½
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    chances = np.eye(1, smaller + 1)[0]  # of each sum up to it, as each rank gets a random sign
    for rank in ranks:
        chances = (chances + np.pad(chances, (rank, 0))[: smaller + 1]) / 2
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction, which bounds the chance of any false finding."""
    order = p_values.argsort()
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()]


def probability_scores(
    confidence: np.ndarray, of_truth: np.ndarray, squares: np.ndarray, scores: np.ndarray
) -> dict[str, float]:
    """From each question's top probability, its true answer's, and the sum of all their squares."""
    confident, accurate, share = reliability(confidence, scores)
    return {
        "nll": -float(np.log(of_truth.clip(LEAST_PROBABILITY, 1)).mean()) + 0.0,
        "brier": float((squares - 2 * of_truth + 1).mean()),
        "ece": float((share * np.abs(accurate - confident)).sum()),
    }


def reliability(
    confidence: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each occupied bin of equal width: mean confidence, accuracy, and share of questions."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidence)[used] / counts[used],
        np.bincount(bins, scores)[used] / counts[used],
        counts[used] / len(bins),
    )
