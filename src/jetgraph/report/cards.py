"""What a report says about one picture, from the records that its command printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..results import RELIABLE

Record = dict[str, Any]
Level = Literal["failed", "doubtful", "absent", "good"]

# A card names this many doubtful landmarks at most.
DOUBTFUL_SHOWN = 6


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
    return Card(image, "good", record["name"], (2, reliability), [("reliability", f"{reliability:.2f}")], ranking)


def _match_card(records: Sequence[Record]) -> Card:
    first, found = records[0], [record for record in records if record["found"]]
    if first.get("manual"):
        return Card(first["image"], "good", "your own marks", (2, 0.0))
    if not found:
        best = [("best score", f"{first['score']:.3f}")] if first.get("score") is not None else []
        return Card(first["image"], "absent", "not found", (0, first.get("reliability", 0.0)), best)
    reliability = min(record["reliability"] for record in found)
    facts = [("lowest reliability" if len(found) > 1 else "reliability", f"{reliability:.2f}")]
    if len(found) == 1:
        pose = f"{first['scale']:.2f}×, {first['angle']:z.0f}°{', mirrored' * first['mirrored']}"
        facts += [("score", f"{first['score']:.3f}"), ("pose", pose), *_doubtful_landmarks(first), *_areas(first)]
    level: Level = "good" if reliability >= RELIABLE else "doubtful"
    verdict = f"{len(found)} found" if len(found) > 1 else "found" if level == "good" else "check"
    return Card(first["image"], level, verdict, (1, reliability), facts)


def _doubtful_landmarks(record: Record) -> list[tuple[str, str]]:
    trusts = zip(record.get("confidence", ()), record.get("landmark_names", ()), strict=True)
    names = [name for _, name in sorted(pair for pair in trusts if pair[0] is not None and pair[0] < RELIABLE)]
    more = f" and {len(names) - DOUBTFUL_SHOWN} more" if len(names) > DOUBTFUL_SHOWN else ""
    return [("doubtful points", ", ".join(names[:DOUBTFUL_SHOWN]) + more)] if names else []


def _areas(record: Record) -> list[tuple[str, str]]:
    names = {"-1": "unlabelled", **record.get("part_names", {})}
    return [(names.get(part, f"part {part}"), f"{area:,} px") for part, area in record.get("areas", {}).items()]
