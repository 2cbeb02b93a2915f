"""What `jetgraph landmarks --check` prints."""

from typing import TYPE_CHECKING, Any

from .printing import Column, Printer, counted, printable, text_column

if TYPE_CHECKING:
    from ..batch import Record
    from ..example import Example

COLUMNS = [Column("found"), Column("reliability", 2), Column("pixels", 2), Column("% of diagonal", 2)]

# With less of the true shape variance than this, a study's differences would be understated noticeably.
SHRUNKEN = 0.9


def print_check(examples: list[Example], settings: dict[str, Any], as_json: bool) -> None:
    """A record for each example as the others place it, and then one for all, whose `image` is null."""
    import numpy as np

    from ..batch import plain
    from ..checking import check_examples
    from ..example import precedence
    from ..formats import Annotation
    from ..pictures import describe

    ordered = sorted(examples, key=precedence)
    check = check_examples(ordered, **settings)
    errors, shares = np.ma.masked_invalid(check.errors), np.ma.masked_invalid(check.relative_errors)
    names = [describe(example.picture) for example in examples]
    print_record = Printer([text_column("image", names), *COLUMNS], as_json)
    means = errors.mean(axis=1).filled(np.nan)
    for name, n in zip(names, map(ordered.index, examples), strict=True):
        match, error, share = check.matches[n], means[n], check.relative_errors[n]
        record = {"image": name, "found": match.found, "reliability": match.reliability}
        shown = plain({"pixels": error, "% of diagonal": 100 * share})
        print_record(plain(record | {"error": error, "relative_error": share}), shown)
    summary = {
        "image": None,
        "examples": len(examples),
        "not_found": sum(not match.found for match in check.matches),
        "error": errors.mean() if errors.count() else np.nan,
        "relative_error": shares.mean() if shares.count() else np.nan,
        "landmark_names": Annotation.from_example(examples[0]).names,
        "landmark_errors": errors.mean(axis=0).filled(np.nan),
        "missed": check.missed.sum(),
        "fails": check.fails,
        "variance_ratio": check.variance_ratio,
        "correlations": check.correlations,
    }
    if as_json:
        print_record(plain(summary))
    else:
        print("", *map(printable, _sentences(plain(summary))), "", sep="\n", flush=True)


def _sentences(summary: Record) -> list[str]:
    if summary["error"] is None:
        return ["No landmark is marked in two examples, so there is no error to measure."]
    share, ratio = summary["relative_error"], summary["variance_ratio"]
    pairs = zip(summary["landmark_errors"], summary["landmark_names"], strict=True)
    worst, name = max(pair for pair in pairs if pair[0] is not None)
    relative = "" if share is None else f", {share:.2%} of the shape's diagonal"
    lines = [
        f"Mean error: {summary['error']:.2f} pixels{relative}. The worst landmark is {name}, at {worst:.2f} pixels."
    ]
    if summary["not_found"]:
        lines.append(f"That includes the best guess for {counted(summary['not_found'], 'example')} not found.")
    missed = f"{summary['missed']} of {counted(summary['examples'], 'example')} not found or more than 10% off"
    if summary["fails"]:
        advice = "Look for slips in the marking, mark more examples, or correct every picture in `jetgraph review`."
        return [*lines, f"The model fails on these pictures, with {missed}.", advice]
    if summary["missed"]:
        lines.append(f"Left out of what follows: {missed}.")
    if ratio is None:
        return [*lines, "Shape variance cannot be compared: it takes three examples that are found, and that differ."]
    lines.append(f"The predicted shapes have {ratio:.0%} of the marked shapes' variance.")
    if summary["correlations"]:
        listed = ", ".join(f"{value:.2f}" for value in summary["correlations"])
        lines.append(f"Their scores on the first principal components correlate with the marked ones by {listed}.")
    if ratio < SHRUNKEN:
        lines.append("Differences between specimens will be understated; more examples reduce that.")
    return lines
