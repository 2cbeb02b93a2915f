from jetgraph.journal import Journal
from jetgraph.pictures.saving import MARK


def test_a_file_that_went_to_a_namesake_stays_with_it_through_further_interruptions(tmp_path):
    deep, top, mask = tmp_path / "deep.jpg", tmp_path / "top.jpg", tmp_path / "1.png"
    deep.touch(), top.touch()

    def resumed(stems):
        journal = Journal(tmp_path / "journal", {"seed": 1}, stems, resume=True)
        journal.start()
        return journal

    resumed({deep: "1"}).add(deep, [], {mask: f"{MARK}: deep".encode()})
    resumed({top: "1", deep: "a/1"}).add(top, [{"area": 5}], {mask: f"{MARK}: top".encode()})
    journal = resumed({top: "1", deep: "a/1"})
    assert (journal.records(top), deep in journal, mask.read_text()) == ([{"area": 5}], False, f"{MARK}: top")
    assert deep not in resumed({deep: "1"})


def test_a_resumed_run_keeps_the_sample_that_its_model_adapted_to(tmp_path):
    first = Journal(tmp_path / "run", {}, {}, False)
    first.sample = ["a.png", "b.png"]
    first.start()
    assert Journal(tmp_path / "run", {}, {tmp_path / "new.png": "new"}, True).sample == first.sample
    assert not Journal(tmp_path / "run", {}, {}, False).sample
