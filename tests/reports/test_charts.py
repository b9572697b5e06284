import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from sortofclevr.reports.figures.costs import errors_against_time
from sortofclevr.reports.page.ranking import rankings


def line(label, accuracy, seconds=1.0, **more):
    """As much of a row of the output as the charts read."""
    interval = {"accuracy_low": max(0, accuracy - 0.01), "accuracy_high": min(1, accuracy + 0.01)}
    known = {"label": label, "accuracy": accuracy, "eval_seconds": seconds, "metrics": {}}
    return (
        dict.fromkeys(["oracle", "ceiling", "ternary", "train_seconds"]) | known | interval | more
    )


def test_equals_share_a_rank_and_an_oracle_has_none():
    lines = [line("d", 0.5), line("b", 0.8), line("c", 0.8), line("a", 1, oracle="scenes")]
    [chart] = rankings([*lines, line("best", 0.9, ceiling=True)])
    ranks = [(entry.name, chart.rank(entry)) for entry in chart.entries]
    assert ranks == [("a†", None), ("best", 1), ("b", 2), ("c", 2), ("d", 4)]
    assert chart.ceiling == 0.9 and (chart.place(0.49), chart.place(1)) == (0, 100)


@pytest.mark.parametrize(
    "accuracies",
    [
        [1, 1],
        [0, 0],
        [1, 1, 0.5],
        [0.31, 0.3],
        [1] * 6 + [*np.linspace(0.97, 0.995, 15), 0.6, 0.5, 0.2],
    ],
)
def test_every_point_is_in_view_with_a_name_that_covers_no_other(accuracies):
    times = np.random.default_rng(0).lognormal(size=len(accuracies))
    lines = [
        line(f"a-method-{n}", *pair) for n, pair in enumerate(zip(accuracies, times, strict=True))
    ]
    [drawing] = errors_against_time(lines)
    [axes] = drawing.figure.axes
    drawing.figure.set_dpi(300)  # at which letters are no longer snapped to pixels
    FigureCanvasAgg(drawing.figure).draw()
    assert sorted(text.get_text() for text in axes.texts) == sorted(own["label"] for own in lines)
    boxes = [text.get_window_extent() for text in axes.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    points = axes.transData.transform([*zip(times, 100 - 100 * np.array(accuracies), strict=True)])
    assert axes.bbox.count_contains(points) == len(points)
    assert not any(box.count_contains(points) for box in boxes)
    assert len(axes.get_yticks()) >= 2 and len(rankings(lines)[0].ticks()) >= 2
