"""Fits the decision's coefficients over all sets, and reports each set as predicted by the others alone.

The coefficients also steer the search, so the cases change a little with them; two rounds settle it.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from jetgraph.engine import decision
from jetgraph.runtime.parallel import imap

from .decision_cases import CASES

HEADINGS = "Left out", "Cases", "Right", "Mean probability", "Confident but wrong", "Right but doubted", "Brier score"
# Keeps coefficients finite where the cases can be separated. It acts on measurements scaled to a spread of 1.
RIDGE = 2e-4


def gather(question, data, sampled):
    """A list of (set, measurements, right)."""
    done = imap(
        lambda piece: [(piece[0], dict(values), bool(right)) for values, right in piece[1]()],
        CASES[question](data, sampled),
    )
    return [case for cases in done for case in cases]


def regress(design, right, sets, signs):
    """Logistic regression in which every set counts alike. No coefficient may turn against its sign."""
    weights = 1 / np.array([np.count_nonzero(sets == name) for name in sets]) / len(set(sets))
    spreads = np.append(1, np.maximum(design[:, 1:].std(axis=0), 0.1))

    def loss(values):
        odds = design @ (values / spreads)
        slope = design.T @ (weights * (expit(odds) - right)) / spreads
        values = values * (np.arange(len(values)) > 0)
        return weights @ np.logaddexp(
            0, np.where(right, -odds, odds)
        ) + RIDGE * values @ values / 2, slope + RIDGE * values

    bounds = [(None, None), *((0, None) if sign > 0 else (None, 0) for sign in signs)]
    return minimize(loss, np.zeros(len(spreads)), jac=True, bounds=bounds).x / spreads


def report(question, cases, names, signs):
    """Prints the table, and returns the coefficients from all sets."""
    sets, right = np.array([case[0] for case in cases]), np.array([case[2] for case in cases])
    design, odds = np.array([[1, *(case[1].get(name, 0) for name in names)] for case in cases]), np.zeros(len(cases))
    for name in set(sets):
        odds[sets == name] = design[sets == name] @ regress(
            design[sets != name], right[sets != name], sets[sets != name], signs
        )
    print(f"\n### {question}\n\n| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name in [*dict.fromkeys(sets), "All"]:
        some = (sets == name) | (name == "All")
        chances, truth = expit(odds[some]), right[some]
        wrong, doubted = (chances >= 0.5) & ~truth, (chances < 0.5) & truth
        cells = name, some.sum(), f"{truth.mean():.0%}", f"{chances.mean():.0%}"
        counts = f"{wrong.sum()} of {(chances >= 0.5).sum()}", f"{doubted.sum()} of {truth.sum()}"
        print(f"| {' | '.join(map(str, (*cells, *counts)))} | {np.mean((chances - truth) ** 2):.3f} |")
    return dict(zip(["constant", *names], regress(design, right, sets, signs).round(2).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decision", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("questions", nargs="+", choices=list(CASES))
    parser.add_argument("--sample", action="store_true", help="a sample of every set")
    parser.add_argument("--cases", type=Path, metavar="DIR", help="keep the cases here, and use those that are")
    parser.add_argument("--write", action="store_true", help="store the coefficients in the package")
    given, table = parser.parse_args(), Path(decision.__file__).with_suffix(".json")
    for question in given.questions:
        kept = given.cases and given.cases / f"{question}.json"
        cases = json.loads(kept.read_text()) if kept and kept.exists() else gather(question, given.data, given.sample)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(cases))
        known = json.loads(table.read_text())
        names = [name for name in known[question] if name != "constant"]
        known[question] = report(question, cases, names, [known[question][name] for name in names])
        print(f"\n{known[question]}")
        if given.write:
            table.write_text(
                "{\n" + ",\n\n".join(f'  "{key}": {json.dumps(row)}' for key, row in known.items()) + "\n}\n"
            )


if __name__ == "__main__":
    main()
