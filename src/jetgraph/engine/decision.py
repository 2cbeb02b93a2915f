"""The one decision: a few measurements of a fit become the probability that it is the right answer to a question.

| Question | Asks |
|---|---|
| `alike` | Is this one of the examples' kind, with its parts in place? |
| `landmarks` | Do its landmarks lie within 4% of their diagonal from where a person would put them, on average? |
| `labels` | Do the parts lie where a person would paint them? |
| `patches`, `patch_landmarks`, `patch_labels` | Those three, if the graph has a pretrained network's patches too |
| `same` | Is this the very thing that the example shows? |
| `identity` | Is this the gallery's nearest entry and no stranger, by its lead over look-alikes? |
| `detail` | Likewise, by the fine detail that they share? |
| `track` | Is this still the object? |

The log odds are linear in the measurements. `python -m benchmarks.decision` fits the coefficients over all sets.
"""

import json
import math
from collections.abc import Mapping
from importlib import resources

Measured = Mapping[str, float]

COEFFICIENTS: dict[str, dict[str, float]] = json.loads((resources.files(__package__) / "decision.json").read_bytes())

# In annotation files, 1 is left for what a person has accepted.
HIGHEST = 0.99


def log_odds(question: str, measurements: Measured) -> float:
    """A measurement that has not been taken counts as 0, which is its value for a flawless match."""
    coefficients = COEFFICIENTS[question]
    return float(coefficients["constant"] + sum(coefficients.get(name, 0) * x for name, x in measurements.items()))


def probability(question: str, measurements: Measured) -> float:
    return HIGHEST * (1 + math.tanh(log_odds(question, measurements) / 2)) / 2


def margin(question: str, measurements: Measured, least: float) -> float:
    """By how much the score could fall before the probability is down to `least`."""
    return (log_odds(question, measurements) - math.log(least / (1 - least))) / COEFFICIENTS[question]["score"]
