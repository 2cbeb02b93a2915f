"""A calibration's CMC and ROC curves."""

import io
from collections.abc import Sequence

from ..extras import import_extra


def plot_calibration(
    within_rank: Sequence[float], roc: Sequence[tuple[float, float]], chosen: tuple[float, float], suffix: str
) -> bytes:
    """A picture in the format of `suffix`. `roc` and `chosen` hold (false accepts, true accepts)."""
    figure = import_extra("matplotlib.figure", "plot", "A plot").Figure(figsize=(9, 3.8), layout="constrained")
    cmc_axes, roc_axes = figure.subplots(1, 2)
    cmc_axes.plot(range(1, len(within_rank) + 1), within_rank, marker="o", markersize=4)
    cmc_axes.set(title="CMC", xlabel="Rank", ylabel="Right name within this rank")
    cmc_axes.locator_params(axis="x", integer=True)
    roc_axes.step(*zip(*roc, strict=True), where="post")
    roc_axes.plot(*chosen, "o", label="Stored threshold", clip_on=False)
    roc_axes.set(title="ROC", xlabel="Strangers given a name", ylabel="Known pictures named rightly")
    roc_axes.set_xscale("symlog", linthresh=min((rate for rate, _ in roc if rate > 0), default=1))
    roc_axes.set_xlim(0, 1)
    roc_axes.legend(loc="lower right")
    for axes in (cmc_axes, roc_axes):
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
    file = io.BytesIO()
    figure.savefig(file, format=suffix.lstrip(".").lower(), dpi=120)
    return file.getvalue()
