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


def test_what_was_done_holds_only_while_the_model_learns_from_the_same_pictures(tmp_path):
    old, new = tmp_path / "old.png", tmp_path / "new.png"

    def started(*sample):
        journal = Journal(tmp_path / "run", {}, {old: "old", new: "new"}, True)
        journal.learn_from(sample)
        journal.start()
        return journal

    started(old).add(old, [{}])
    assert old in started(old)
    grown = started(old, new)
    assert old not in grown
    grown.add(new, [{}])
    assert new in started(new, old) and old not in started(new, old)
    old.write_bytes(b"retouched")
    assert new not in started(old, new)
