"""What a report says about one picture, from the records that its command printed. Tables take their remarks here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..results import RELIABLE, UNLABELLED

Record = dict[str, Any]
Level = Literal["failed", "doubtful", "absent", "good"]

# A card names this many doubtful landmarks at most.
DOUBTFUL_SHOWN = 6
DOUBTFUL_POINTS = "doubtful points"


@dataclass(frozen=True)
class Card:
    image: str
    level: Level
    verdict: str
    rank: tuple[int, float]
    """The least confident result has the lowest."""
    facts: Sequence[tuple[str, str]] = ()
    ranking: Sequence[tuple[str, float]] = ()
    message: str = ""
    areas: Sequence[tuple[int, str, str]] = ()
    """Each part's number, name and area."""


def figure(reliability: float) -> str:
    """Nothing doubtful is rounded up to the threshold."""
    return f"{reliability if reliability >= RELIABLE else min(reliability, RELIABLE - 0.01):.2f}"


def part_name(part: int, names: Mapping[int, str]) -> str:
    return names.get(part, "unlabelled" if part == UNLABELLED else f"part {part}")


def remark(record: Record) -> str:
    """A table's last word on a match: "check" stands where the report has it."""
    card = result_card([record])
    words = [card.verdict] * (card.verdict not in ("found", "not found"))
    return "; ".join(words + [f"{name}: {value}" for name, value in card.facts if name == DOUBTFUL_POINTS])


def failure_card(image: str, message: str) -> Card:
    return Card(image, "failed", "failed", (-1, 0.0), message=message.removeprefix(f"{image}: "))


def result_card(records: Sequence[Record]) -> Card:
    """`records` are one picture's: an answer, or one match or several."""
    return _answer_card(records[0]) if "status" in records[0] else _match_card(records)


def _answer_card(record: Record) -> Card:
    image, ranking = record["image"], record["ranking"]
    if record["status"] == "unknown":  # the nearer to some entry, the less surely a stranger
        return Card(image, "absent", "unknown", (1, -(record["score"] or 0)), ranking=ranking)
    reliability = record["match"]["reliability"]
    if record["status"] == "uncertain":
        return Card(image, "doubtful", "uncertain", (0, reliability), ranking=ranking)
    return Card(image, "good", record["name"], (2, reliability), [("reliability", figure(reliability))], ranking)


def _match_card(records: Sequence[Record]) -> Card:
    found = [record for record in records if record["found"]]
    first = (found or records)[0]
    if all(record.get("manual") for record in records):
        return Card(first["image"], "good", "your own marks", (2, 0.0))
    if not found:
        guess = [("best score", f"{first['score']:.3f}"), ("its pose", _pose(first))] if "corners" in first else []
        return Card(first["image"], "absent", "not found", (0, first.get("reliability", 0.0)), guess)
    reliability = min(record["reliability"] for record in found)
    facts = [("lowest reliability" if len(found) > 1 else "reliability", figure(reliability))]
    if len(found) == 1:
        facts += [("score", f"{first['score']:.3f}"), ("pose", _pose(first)), *_doubtful_landmarks(first)]
    level: Level = "good" if reliability >= RELIABLE else "doubtful"
    verdict = f"{len(found)} found" if len(found) > 1 else "found" if level == "good" else "check"
    return Card(first["image"], level, verdict, (1, reliability), facts, areas=_areas(first))


def _pose(record: Record) -> str:
    return f"{record['scale']:.2f}×, {record['angle']:z.0f}°{', mirrored' * record['mirrored']}"


def _doubtful_landmarks(record: Record) -> list[tuple[str, str]]:
    trusts = zip(record.get("confidence", ()), record.get("landmark_names", ()), strict=True)
    names = [name for _, name in sorted(pair for pair in trusts if pair[0] is not None and pair[0] < RELIABLE)]
    more = f" and {len(names) - DOUBTFUL_SHOWN} more" if len(names) > DOUBTFUL_SHOWN else ""
    return [(DOUBTFUL_POINTS, ", ".join(names[:DOUBTFUL_SHOWN]) + more)] if names else []


def _areas(record: Record) -> list[tuple[int, str, str]]:
    names = {int(part): name for part, name in record.get("part_names", {}).items()}
    return [(int(part), part_name(int(part), names), f"{area:,} px") for part, area in record.get("areas", {}).items()]
