"""Pictures of the vectors that a method gives for each question, such as FiLM's γ and β."""

import numpy as np

from ..results import Row, unpack
from .sheets import Drawing, Sheet

MAX_POINTS = 300


def feature_plots(row: Row, name: str) -> Drawing | None:
    """A histogram of each feature, and a t-SNE of them together, with a point for each text."""
    columns = [column for column in row.questions.columns if column.startswith("feature_")]
    if not columns:
        return None
    sample = row.questions.dropna(subset=columns).drop_duplicates("question").head(MAX_POINTS)
    values = [
        np.stack([unpack(cell) for cell in sample[column]]).astype(float) for column in columns
    ]
    families = {
        family: (sample["family"] == family).to_numpy()
        for family in sorted(sample["family"].unique())
    }
    sheet = Sheet(list(families), len(columns) + 1)
    for axes, column, matrix in zip(sheet.axes, columns, values, strict=False):
        edges = np.histogram_bin_edges(matrix, 30)
        for family, members in families.items():
            density, _ = np.histogram(matrix[members], edges, density=True)
            sheet.plot(
                axes,
                family,
                (edges[1:] + edges[:-1]) / 2,
                density,
                drawstyle="steps-mid",
                marker="",
                linewidth=1.2,
            )
        axes.set(title=column.removeprefix("feature_"), ylabel="Density")
    if len(sample) > 3:
        from sklearn.manifold import TSNE

        tsne = TSNE(
            perplexity=min(10, len(sample) - 1),
            init="random",
            method="exact",
            max_iter=500,
            random_state=0,
        )
        points = np.asarray(tsne.fit_transform(np.hstack(values)))
        for family, members in families.items():
            sheet.plot(sheet.axes[-1], family, *points[members].T, linestyle="none", markersize=4)
    sheet.axes[-1].set(title="t-SNE", xticks=[], yticks=[])
    return sheet.finish(name, f"What {row.label} makes of each question, by family.")
