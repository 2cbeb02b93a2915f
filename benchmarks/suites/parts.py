"""Parts from one example, against the mask warped by ECC and DIS."""

import statistics

import numpy as np

import jetgraph as jg

from ..harness import Row, time_row, timed
from ..part_sets import labelled_pictures, mean_iou
from ..registration import carry_mask


def run(data):
    for name, thing in ("fasseg", "face"), ("cells", "cell"):
        examples = labelled_pictures(data, name)
        count = len(examples)
        runs = [_one_example(examples, examples[index]) for index in (0, count // 3, 2 * count // 3)]
        scores = {method: np.mean([run[method][0] for run in runs]) for method in runs[0]}
        times = {method: statistics.median(run[method][1] for run in runs) for method in runs[0]}
        yield Row(f"{name}, mean IoU", f"{scores['elastic']:.3f}", f"ECC + DIS {scores['peer']:.3f}")
        yield time_row(f"Time a {thing}, with the match", times["elastic"], "ECC + DIS", times["peer"])
        yield Row(f'{name}, mean IoU by `method="regions"` (2002)', f"{scores['regions']:.3f}")
        five = [examples[k * count // 5] for k in range(5)]
        score, milliseconds = _score(_labeller(five), [other for other in examples if other not in five])
        yield Row(f"{name}, mean IoU from five examples", f"{score:.3f} in {milliseconds:.0f} ms")


def _one_example(examples, example):
    others, mask = [other for other in examples if other is not example], example.parts.astype(np.uint8)
    return {
        "elastic": _score(_labeller(example), others),
        "peer": _score(lambda pixels: carry_mask(example.picture, pixels, mask), others),
        "regions": _score(_labeller(example, method="regions"), others),
    }


def _labeller(examples, **options):
    model = jg.Model(examples)
    return lambda pixels: model.label(pixels, **options).parts


def _score(label, tests):
    results, milliseconds = timed(label, [test.picture for test in tests])
    return np.mean([mean_iou(parts, test.parts) for parts, test in zip(results, tests, strict=True)]), milliseconds
