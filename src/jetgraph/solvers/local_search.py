"""`auto`: descent by single label changes, restarted from changes that spread over the graph.

The *field* holds, for every candidate, its node cost plus its edges to the other nodes' current labels. Trying a
label is then one look-up, and changing one touches only the node's neighbours.
"""

import numpy as np

from ..runtime.kernels import kernel
from .search import Search, SolverSettings
from .terms import Terms, add_edge_costs, cheapest, cheapest_choice, edge_table, evaluate, subset

COMPLETE_ROUNDS = 40  # in a complete graph every round can move all nodes
SMALL_WORK = 150_000  # nodes × candidates × rounds: small graphs get more rounds, up to SMALL_ROUNDS, for this much
SMALL_ROUNDS = 400
ROUNDS_PER_CANDIDATE = 3  # with listed edges a round is local
MAX_WORK = 4e9  # edge costs computed; a second or two, after which no round starts
LINK_WORK = 200, 4  # a change along a listed edge takes as long as so many of those, and so many for each label
SAMPLE = 200  # a larger complete graph starts from the solution for this many of its nodes
TABLED = 1000  # up to this many candidates, a complete graph's edge costs are computed once
WEAKEST_PULL = 1 / 16  # pulls range from this, which moves a few undecided nodes, to 1, a fresh start


def local_search(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    nodes, candidates = len(terms.starts) - 1, len(terms.labels)
    evaluations = 0
    field = terms.node_costs
    if not terms.pair_weight:
        rounds = max(SMALL_ROUNDS, ROUNDS_PER_CANDIDATE * (candidates - nodes))
    elif nodes <= 2 * SAMPLE:
        rounds = min(max(COMPLETE_ROUNDS, SMALL_WORK // (nodes * candidates)), SMALL_ROUNDS)
    else:
        rounds = COMPLETE_ROUNDS
        field, evaluations = _field_from_sample(terms, settings, rng)
    found = improve(
        terms, cheapest_choice(terms, field), int(rounds * settings.effort), MAX_WORK * settings.effort, rng
    )
    return found._replace(evaluations=evaluations + found.evaluations)


def improve(terms: Terms, choice: np.ndarray, rounds: int, max_work: float, rng: np.random.Generator) -> Search:
    """A descent from this choice, and then so many restarts."""
    candidates = len(terms.labels)
    gains = np.zeros(1 + rounds * (candidates > len(choice)))
    table = edge_table(terms) if terms.pair_weight and candidates <= TABLED and len(gains) > 1 else np.empty((0, 0))
    done, tried = _search(terms, table, choice, gains, max_work, rng)
    history = evaluate(terms, choice[None])[0] + (gains[done - 1] - gains[:done])
    return Search(choice, tried, history)


def _field_from_sample(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """An estimate of the best labelling's field, from a solved sample of the nodes."""
    nodes = len(terms.starts) - 1
    sample = np.sort(rng.choice(nodes, SAMPLE, replace=False))
    kept = np.concatenate([np.arange(terms.starts[node], terms.starts[node + 1]) for node in sample])
    small = subset(terms, kept)._replace(pair_weight=terms.pair_weight * nodes / SAMPLE)
    found = local_search(small, settings, rng)
    field = terms.node_costs.copy()
    for node, candidate in zip(sample, kept[found.choice], strict=True):
        add_edge_costs(terms, node, candidate, nodes / SAMPLE, field)
    return field, found.evaluations


@kernel
def _search(
    terms: Terms, table: np.ndarray, best: np.ndarray, gains: np.ndarray, max_work: float, rng: np.random.Generator
) -> tuple[int, int]:
    """Improve `best` in place, noting the total gain after each round. Returns the rounds done and labels tried."""
    nodes, starts = len(best), terms.starts
    field = terms.node_costs.copy()
    for node in range(nodes):
        add_edge_costs(terms, node, best[node], 1.0, field)
    tolerance = 0.0  # the field gathers rounding errors, which must not pass for gains
    for node in range(nodes):
        tolerance += 1e-13 * abs(field[best[node]])
    choice, wanted, best_field, pull = best.copy(), best.copy(), field.copy(), np.zeros(len(field))
    moved, nearby, touched = np.arange(nodes), np.arange(nodes), np.arange(nodes)
    marks, is_touched = np.zeros(nodes, np.bool_), np.zeros(nodes, np.bool_)
    work, tried, total_gain, link_work = 0.0, 0, 0.0, LINK_WORK[0] + LINK_WORK[1] * len(field) / nodes
    for round_ in range(len(gains)):
        count = _spread(terms, field, pull, wanted, moved, marks, rng) if round_ else nodes
        for k in range(count):
            nearby[k] = moved[k]
        gain, touched_count, forced = 0.0, 0, True
        while count:
            moves = 0
            for k in range(count):
                node = nearby[k]
                if not is_touched[node]:
                    is_touched[node], touched[touched_count] = True, node
                    touched_count += 1
                old, new = choice[node], wanted[node] if forced and round_ else cheapest(starts, field, node)
                tried += starts[node + 1] - starts[node]
                if (forced and round_ > 0) or field[old] - field[new] > tolerance + 1e-13 * abs(field[old]):
                    gain += field[old] - field[new]
                    if len(table):
                        for other in range(len(field)):
                            field[other] += table[new, other] - table[old, other]
                    else:
                        add_edge_costs(terms, node, old, -1.0, field)
                        add_edge_costs(terms, node, new, 1.0, field)
                    choice[node], moved[moves] = new, node
                    moves += 1
                    links = terms.link_starts[node + 1] - terms.link_starts[node]
                    work += links * link_work if links else 2 * len(field) * (terms.pair_weight > 0)
            count, forced = _around(terms, moved, moves, nearby, marks), False
        keep = round_ == 0 or gain > tolerance
        for k in range(touched_count):
            node = touched[k]
            is_touched[node] = False
            best[node] = choice[node] = wanted[node] = choice[node] if keep else best[node]
            for at in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                best_field[at] = field[at] = field[at] if keep else best_field[at]
        total_gain += gain if keep else 0.0
        gains[round_] = total_gain
        if work > max_work:
            return round_ + 1, tried
    return len(gains), tried


@kernel
def _around(terms: Terms, moved: np.ndarray, count: int, nearby: np.ndarray, marks: np.ndarray) -> int:
    """List the moved nodes' neighbours and then themselves, once each. Returns how many those are."""
    size = 0
    for k in range(count):
        marks[moved[k]] = True
    for node in range(len(nearby) if terms.pair_weight and count else 0):
        if not marks[node]:
            nearby[size] = node
            size += 1
    for k in range(count):
        for link in range(terms.link_starts[moved[k]], terms.link_starts[moved[k] + 1]):
            node = terms.links[link, 0]
            if not marks[node]:
                marks[node], nearby[size] = True, node
                size += 1
    for k in range(count):
        nearby[size + k] = moved[count - 1 - k]
    for k in range(size + count):
        marks[nearby[k]] = False
    return size + count


@kernel
def _spread(
    terms: Terms,
    field: np.ndarray,
    pull: np.ndarray,
    wanted: np.ndarray,
    moved: np.ndarray,
    marks: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Give a random node another label and let its neighbours follow, then theirs. Returns how many moved.

    A follower judges its labels as if a random share of all its edges led to the node that it follows.
    """
    nodes, starts, node_costs = len(wanted), terms.starts, terms.node_costs
    seed = int(rng.random() * nodes)
    while starts[seed + 1] - starts[seed] == 1:
        seed = int(rng.random() * nodes)
    size = starts[seed + 1] - starts[seed]
    wanted[seed] = starts[seed] + (wanted[seed] - starts[seed] + 1 + int(rng.random() * (size - 1))) % size
    strength = min(1.0, 2 * (WEAKEST_PULL / 2) ** rng.random())
    # The chance of many leaders falls as fast as their cost rises.
    leaders = 1 if terms.pair_weight else int(1 / (rng.random() + 1 / (2 * nodes)))
    moved[0], marks[seed] = seed, True
    count, done = 1, 0
    while done < min(count, leaders):
        leader = moved[done]
        done += 1
        add_edge_costs(terms, leader, wanted[leader], 1.0, pull)
        first = terms.link_starts[leader]
        for k in range(nodes if terms.pair_weight else terms.link_starts[leader + 1] - first):
            node = k if terms.pair_weight else terms.links[first + k, 0]
            degree = nodes - 1 if terms.pair_weight else terms.link_starts[node + 1] - terms.link_starts[node]
            least, favourite = np.inf, wanted[node]
            for candidate in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                pulled = node_costs[candidate] + degree * pull[candidate]
                value = field[candidate] + strength * (pulled - field[candidate])
                pull[candidate] = 0.0
                if value < least:
                    least, favourite = value, np.int64(candidate)
            if not marks[node] and favourite != wanted[node]:
                wanted[node], marks[node], moved[count] = favourite, True, node
                count += 1
    for k in range(count):
        marks[moved[k]] = False
    return count
