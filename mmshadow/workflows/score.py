"""Scoring saved predictions, without torch."""

from pathlib import Path
from typing import Literal

import numpy as np

from mmshadow.errors import InputError, refuse_if_any
from mmshadow.evaluation import miss_rate, pixels
from mmshadow.io import kaist
from mmshadow.io.files import match_files, try_each
from mmshadow.io.masks import ValueMap, check_same_view, read_mask, read_soft_mask


def score_masks(
    kind: Literal["ber", "f1"], predicted: Path, true: Path, *, value_map: ValueMap | None = None
) -> dict[str, float]:
    """Pixel totals over two folders of masks that share their names."""
    groups, problems = match_files(predicted, true)

    def count(paths: tuple[Path, ...]) -> np.ndarray:
        levels, truth = read_soft_mask(paths[0]), read_mask(paths[1], value_map)
        check_same_view(truth, levels, paths[0])
        return pixels.count_pixels(pixels.binarize(levels, truth), truth)

    counts, unreadable = try_each(count, groups.values())
    refuse_if_any(problems + unreadable)
    if not counts:
        raise InputError(f"{predicted}: holds no masks")
    scores = pixels.shadow_scores if kind == "ber" else pixels.change_scores
    return {name: float(value) for name, value in scores(np.sum(counts, axis=0)).items()}


def score_kaist(results: Path, annotations: Path, *, plot: Path | None = None) -> dict[str, float]:
    """The log-average miss rate of each KAIST subset that has a positive."""
    truth = kaist.read_annotations(annotations)
    if (first := min(truth, default="")) < "set06":
        raise InputError(f"{annotations}: holds {first or 'no frame'}; give the test frames alone")
    detections = kaist.read_results(results, len(truth))
    images = [
        miss_rate.Scored(found, miss_rate.only_class(boxes), kaist.time_of_day(name))
        for found, (name, boxes) in zip(detections, truth.items(), strict=True)
    ]
    curves = miss_rate.miss_rate_curves(images, miss_rate.KAIST_SUBSETS)
    if plot is not None:
        if plot.suffix.lower() != ".png":
            raise InputError(f"{plot}: name a .png file for the plot")
        plot.write_bytes(miss_rate.miss_rate_chart(curves).to_png())
    return {name: curve.log_average() for name, curve in curves.items()}
