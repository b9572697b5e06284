"""Ways in which accuracy alone can flatter a method. Each reads one result's predictions."""

import numpy as np
import pandas as pd


def _codes(frame: pd.DataFrame, column: str) -> np.ndarray:
    return frame[column].cat.codes.to_numpy(np.int64)


def pair_accuracy(frame: pd.DataFrame) -> float | None:
    """How often a question is right on both images of a pair."""
    pairs = frame["correct"].groupby([frame["image"] // 2, frame["question"]], observed=True)
    both = pairs.all()[pairs.size() == 2]
    return float(both.mean()) if len(both) else None


def uncommon_accuracy(frame: pd.DataFrame) -> float | None:
    """Accuracy where the answer is not the commonest that the same text has in the suite."""
    labelled = (truth := _codes(frame, "truth")) >= 0
    question, truth, answers = _codes(frame, "question")[labelled], truth[labelled], truth.max() + 1
    if not labelled.any():
        return None
    counts = np.bincount(question * answers + truth, minlength=(question.max() + 1) * answers)
    uncommon = truth != counts.reshape(-1, answers).argmax(1)[question]
    return float(frame["correct"].to_numpy()[labelled][uncommon].mean()) if uncommon.any() else None


def consistency(frame: pd.DataFrame, colors: list[str]) -> float | None:
    """The share of images on which some choice of shapes fits every shape and count answer."""
    circles = (
        np.arange(2 ** len(colors))[:, None] >> np.arange(len(colors)) & 1
    )  # [worlds, objects]
    implied = {
        "shape": np.array(["square", "circle"])[circles],
        "count": (circles[:, :, None] == circles[:, None]).sum(2).astype(str),
    }
    rows = np.flatnonzero(frame["family"].isin(implied) & frame["color"].isin(colors))
    if not len(rows):
        return None
    names = ["family", "color", "answer"]
    codes = [_codes(frame, name)[rows] + 1 for name in names]
    claims = np.ravel_multi_index(codes, [part.max() + 1 for part in codes])
    _, first, claim = np.unique(claims, return_index=True, return_inverse=True)
    allowed = [
        implied[family][:, colors.index(color)] == str(answer)
        for family, color, answer in frame[names].iloc[rows[first]].to_numpy()
    ]
    worlds = np.packbits(allowed, axis=1)[claim]
    starts = np.flatnonzero(np.diff(frame["image"].to_numpy()[rows], prepend=-1))
    return float(np.bitwise_and.reduceat(worlds, starts).any(1).mean())
