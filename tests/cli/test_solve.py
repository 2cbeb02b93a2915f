import json

import pytest

from tests.cli.running import run

PROBLEM = {
    "node_costs": [[0.1, None], [0.3, 0.3], [None, 0.0]],
    "data_positions": [[0.1, 0], [0.3, 0], [0.3, 0]],
    "model_positions": [[0, 0], [0.2, 0]],
    "data_names": ["a", "b", "c"],
    "model_names": ["brow", "eye"],
}


def solve(folder, *options, **changes):
    (folder / "problem.json").write_text(json.dumps(PROBLEM | changes))
    return run("solve", folder / "problem.json", *options)


def test_the_table_lists_each_node_with_its_label(tmp_path):
    result = solve(tmp_path)
    assert result.status == 0 and "Cost 0.0533333, by auto" in result.err
    assert result.out.split() == ["node", "label", "a", "brow", "b", "eye", "c", "eye"]


def test_json_holds_the_whole_solution(tmp_path):
    [record] = solve(tmp_path, "--json", "--solver", "umda", unlabelled_cost=0.1).records
    assert record["labels"] == [0, -1, 1] and record["mapping"] == [["a", "brow"], ["b", None], ["c", "eye"]]
    assert record["cost"] == record["history"][-1] == pytest.approx((0.4 * 0.1 + 0.1) / 3)


def test_a_node_without_any_allowed_label_is_named(tmp_path):
    result = solve(tmp_path, node_costs=[[0, 0], [None, None], [0, 0]])
    assert result.status == 2 and "problem.json" in result.err and "data node 'b'" in result.err


def test_an_attribute_whose_square_overflows_is_refused(tmp_path):
    graphs = {"data": {"nodes": [{"id": "a", "size": 1e308}]}, "model": {"nodes": [{"id": 0, "size": 1}]}}
    (tmp_path / "graphs.json").write_text(json.dumps(graphs))
    result = run("solve", tmp_path / "graphs.json")
    assert result.status == 2 and "'size' is too large on data node 'a'" in result.err
