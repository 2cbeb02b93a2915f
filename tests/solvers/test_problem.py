import json

import networkx as nx
import numpy as np
import pytest

import jetgraph as jg
from jetgraph.solvers import read_problem

Problem = jg.LabelingProblem
COSTS, PLACES = np.ones((2, 2)), np.eye(2)


def limb(names, sizes, kind=nx.Graph):
    graph = kind()
    graph.add_nodes_from((name, {"size": size}) for name, size in zip(names, sizes, strict=True))
    nx.add_path(graph, names)
    return graph


def test_the_model_graph_overrules_node_attributes():
    model, data = limb(["arm", "hand", "finger"], [9, 5, 1]), limb("abcd", [9, 9, 2, 1])
    assert jg.solve(Problem.from_graphs(data, model)).mapping == {"a": "arm", "b": "arm", "c": "hand", "d": "finger"}
    assert jg.solve(Problem.from_graphs(data, model, missing_edge_cost=0)).mapping["c"] == "finger"


def test_own_dissimilarities_and_directions_are_used():
    model, data = nx.DiGraph(), nx.DiGraph()
    model.add_edges_from([("x", "y", {"length": 1}), ("y", "z", {"length": 7})])
    model.add_edges_from([(name, name, {"length": 0}) for name in "xyz"])
    data.add_edge(1, 0, length=6)
    problem = Problem.from_graphs(data, model, lambda a, b: 0.5, lambda a, b: (a["length"] - b["length"]) ** 2 * 3)
    solution = jg.solve(problem, "exact")
    assert solution.mapping == {1: "y", 0: "z"}
    assert solution.cost == pytest.approx(0.4 * 0.5 + 0.6 * 3)


def test_graphs_with_positions_give_the_papers_problem():
    rng = np.random.default_rng(0)
    places, greys, graphs = rng.random((2, 5, 2)), rng.random((2, 5)), (nx.Graph(), nx.Graph())
    for graph, points, values in zip(graphs, places, greys, strict=True):
        graph.add_nodes_from((k, {"pos": points[k], "grey": values[k], "side": "lr"[k % 2]}) for k in range(5))
    costs = np.where(np.add.outer(range(5), range(5)) % 2, np.inf, np.abs(greys[0][:, None] - greys[1]))
    expected = jg.solve(Problem.from_positions(costs, *places)).cost
    assert jg.solve(Problem.from_graphs(*graphs, position="pos", complete=True)).cost == pytest.approx(expected)


def test_a_node_without_an_allowed_label_is_named():
    costs = [[0, 1], [np.inf, np.inf]]
    with pytest.raises(jg.InputError, match="data node 'hair'"):
        Problem.from_positions(costs, PLACES, PLACES, data_names=["brow", "hair"])
    assert jg.solve(Problem.from_positions(costs, PLACES, PLACES, unlabelled_cost=9)).labels.tolist() == [0, -1]


def test_edges_that_allow_no_labelling_name_a_node():
    differ = [[np.inf, 0], [0, np.inf]]
    with pytest.raises(jg.InputError, match="No label of data node 0"):
        jg.solve(Problem.from_edges([[0, np.inf], [0, np.inf]], [(0, 1)], differ))
    triangle = np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], differ
    with pytest.raises(jg.InputError, match=r"No allowed labelling exists.*data nodes \d and \d"):
        jg.solve(Problem.from_edges(*triangle), "exact")
    assert sorted(jg.solve(Problem.from_edges(*triangle, unlabelled_cost=1)).labels) == [-1, 0, 1]


def test_auto_finds_a_colouring_when_every_clash_is_forbidden():
    rng = np.random.default_rng(0)
    hidden, edges = rng.integers(4, size=200), rng.integers(200, size=(600, 2))
    edges = edges[hidden[edges[:, 0]] != hidden[edges[:, 1]]]
    labels = jg.solve(Problem.from_edges(rng.random((200, 4)), edges, np.diag([np.inf] * 4))).labels
    assert (labels[edges[:, 0]] != labels[edges[:, 1]]).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Problem.from_positions([[1, np.nan]], PLACES[:1], PLACES), r"node_costs\[0, 1\] is nan"),
        (lambda: Problem.from_positions([[1, 2], [3]], PLACES, PLACES), "rows of equal length"),
        (lambda: Problem.from_positions([], [], []), "shape"),
        (lambda: Problem.from_positions(COSTS, PLACES[:1], PLACES), "give 2 rows"),
        (lambda: Problem.from_positions(COSTS, PLACES * np.nan, PLACES), "finite coordinates"),
        (lambda: Problem.from_positions(COSTS, PLACES, PLACES, alpha=1.5), "alpha is 1.5"),
        (lambda: Problem.from_edges(COSTS, [(1, 2)], COSTS), "count from 0 to 1"),
        (lambda: Problem.from_edges(COSTS, [(0, 1)], np.ones((3, 2, 2))), "one 2×2 table"),
        (lambda: Problem.from_edges(COSTS, [(0, 1)], COSTS, weights=[-1]), "none below 0"),
        (lambda: Problem.from_graphs(limb("ab", [1, 2]), nx.path_graph(2)), "model node 0 has no attribute 'size'"),
        (lambda: Problem.from_graphs(limb("ab", [1, "2"]), limb("x", [1])), "text on data node 'b'"),
        (lambda: Problem.from_graphs(limb("ab", [1, 2], nx.DiGraph), limb("x", [1])), "directed"),
        (lambda: Problem.from_graphs(COSTS, COSTS), "give a NetworkX graph"),
    ],
)
def test_bad_problems_are_refused(build, message):
    with pytest.raises(jg.InputError, match=message):
        build()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_array_form_of_json(tmp_path, encoding):
    fields = {"node_costs": [[None, 1], [0, 0]], "edges": [[0, 1]], "edge_costs": [[0, 0], [2, None]], "alpha": 0.5}
    (tmp_path / "p.json").write_text(json.dumps(fields | {"model_names": ["é", "b"]}, ensure_ascii=False), encoding)
    solution = jg.solve(read_problem(tmp_path / "p.json"))
    assert (solution.mapping, solution.cost) == ({0: "b", 1: "é"}, pytest.approx(1.25))


@pytest.mark.parametrize("key", ["edges", "links"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_json_from_networkx_gives_the_same_problem(tmp_path, key, kind):
    graphs = {"data": limb([(0, 0), (0, 1), 5, "d"], [9, 9, 2, 1], kind), "model": limb("xyz", [9, 5, 1], kind)}
    (tmp_path / "p.json").write_text(json.dumps({side: nx.node_link_data(g, edges=key) for side, g in graphs.items()}))
    assert jg.solve(read_problem(tmp_path / "p.json")).mapping == jg.solve(Problem.from_graphs(**graphs)).mapping


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("[1]", "one object"),
        ('{"node_cost": [[1]]}', "'node_cost' has no meaning"),
        ('{"node_costs": [[1]]}', "'data_positions' is missing"),
        ('{"data": {"nodes": [{}]}, "model": 3}', 'each with an "id"'),
        ('{"data": {"nodes": [{"id": 1}, {"id": 1}]}, "model": 3}', "share an id"),
        ('{"data": {"nodes": [{"id": 1}], "edges": [{"source": 1, "target": 2}]}, "model": 3}', "ends at 2"),
    ],
)
def test_bad_json_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(jg.InputError, match=rf"p\.json.*{message}"):
        read_problem(tmp_path / "p.json")
