"""What every command over folders promises, tried on `find` and `landmarks`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jetgraph import Model, read_examples
from jetgraph.journal import Journal
from tests.cli.running import run
from tests.samples import portrait, save

MARK = "landmarks", "face.tps", "moved", "-o", "out.csv", "--overlay", "seen", "--json"


@pytest.fixture
def matched(monkeypatch):
    """The pictures that were matched. Set `matched.stop_at` for a Ctrl-C after so many."""

    class Calls(list):
        stop_at = None

    def match(model, picture, original=Model.match, **search):
        if len(calls) == calls.stop_at:
            calls.stop_at = None
            raise KeyboardInterrupt
        calls.append(picture)
        return original(model, picture, **search)

    calls = Calls()
    monkeypatch.setattr(Model, "match", match)
    monkeypatch.setenv("JETGRAPH_THREADS", "1")
    return calls


def test_bad_files_are_reported_and_the_rest_are_done(study):
    Path("moved/1.png").write_bytes(Path("moved/1.png").read_bytes()[:999])
    Path("moved/empty.jpg").touch()
    save(Path("moved/tiny.png"), np.zeros((3, 3), np.uint8))
    result = run(*MARK, "gone.png")
    assert (result.status, [record["image"] for record in result.records]) == (1, ["moved/2.png", "moved/3.png"])
    assert len(Path("out.csv").read_text().splitlines()) == 1 + 2 * 6
    for message in "1.png: the picture is damaged", "empty.jpg: the file is empty", "tiny.png: 3×3", "gone.png: there":
        assert message in result.err
    assert "4 of 6 pictures failed" in result.err


def test_equal_names_keep_their_own_results_and_our_output_is_no_input(study):
    for folder in "ab":
        save(Path(f"moved/{folder}/1.png"), portrait())
    arguments = "find", "face.tps", "moved", "--overlay", "moved/seen", "--json"
    first = run(*arguments)
    assert len(list(Path("moved/seen").rglob("*"))) == 5 + 2
    assert Path("moved/seen/b/1.overlay.jpg").exists()
    assert run(*arguments).status == 2
    assert run(*arguments, "--force").out == first.out


@pytest.mark.parametrize("output", ["face.tps", "face.png", "moved/../moved/2.png"])
def test_an_output_never_replaces_an_input(study, output):
    before = Path(output).read_bytes()
    result = run("landmarks", "face.tps", "moved", "-o", output, "--format", "tps", "--force")
    assert (result.status, Path(output).read_bytes()) == (2, before)
    assert "would replace the input" in result.err


def test_another_file_is_replaced_only_with_force(study, matched):
    Path("out.csv").write_text("mine")
    assert (run(*MARK).status, Path("out.csv").read_text(), matched) == (2, "mine", [])
    assert run(*MARK, "--force").status == 0
    assert Path("out.csv").read_text().startswith("image,landmark,x,y")


def test_names_are_never_markup_or_terminal_commands(study):
    name = "[red]\x1b[2J\n=1.png"
    save(Path("odd", name), portrait())
    Path("odd/[link=a]b.png").touch()
    result = run("find", "face.tps", "odd")
    assert r"odd/[red]\x1b[2J\n=1.png" in result.out and "odd/[link=a]b.png" in result.err
    assert run("find", "face.tps", "odd", "--json").records[0]["image"] == f"odd/{name}"


@pytest.mark.parametrize("arguments", [MARK, ("find", "face.tps", "moved")], ids=["to files", "printing only"])
def test_resuming_after_ctrl_c(study, matched, arguments):
    matched.stop_at = 2
    stopped = run(*arguments)
    assert (stopped.status, Path("out.csv").exists()) == (130, False)
    assert "--resume" in stopped.err
    resumed = run(*arguments, "--resume")
    assert (resumed.status, len(matched)) == (0, 3)
    assert not list(Path().rglob("*.resume"))
    assert resumed.out == run(*arguments, "--force").out


@pytest.mark.parametrize(("options", "again"), [(["--no-adapt"], 1), ([], 2)], ids=["alone", "with all that it taught"])
def test_a_changed_picture_is_done_again_and_changed_options_are_refused(study, matched, options, again):
    matched.stop_at = 2
    run(*MARK, *options)
    save(Path("moved/1.png"), portrait(40))
    assert "other examples or options" in run(*MARK, *options, "--resume", "--mirror").err
    resumed = run(*MARK, *options, "--resume")
    assert resumed.records[0]["landmarks"][0][0] == pytest.approx(92, abs=0.5)
    assert len(matched) == 3 + again
    assert resumed.out == run(*MARK, *options, "--force").out


def test_a_run_is_resumed_only_in_its_own_channel(study, matched):
    matched.stop_at = 2
    run(*MARK, "--channel", 2)
    assert "other examples or options" in run(*MARK, "--resume", "--channel", 1).err
    assert (run(*MARK, "--resume", "--channel", 2).status, len(matched)) == (0, 3)


def test_resuming_after_a_kill(study, matched):
    for number in range(4, 30):
        save(Path(f"moved/{number}.png"), portrait(number))
    with subprocess.Popen([sys.executable, "-m", "jetgraph", *MARK], stdout=subprocess.PIPE) as process:
        acknowledged = [process.stdout.readline() for _ in range(3)]
        process.kill()
    assert all(acknowledged) and not Path("out.csv").exists()
    with Path(".out.csv.resume").open("a") as journal:
        journal.write('{"picture": ["cut sho')
    assert run(*MARK, "--resume").status == 0
    assert len(matched) <= 29 - 3
    assert run("landmarks", "face.tps", "moved", "-o", "clean.csv").status == 0
    assert Path("out.csv").read_text() == Path("clean.csv").read_text()


def test_the_output_does_not_depend_on_the_threads(study, monkeypatch):
    outputs = set()
    for threads in "1", "3":
        monkeypatch.setenv("JETGRAPH_THREADS", threads)
        outputs.add(run(*MARK, "--force").out)
    assert len(outputs) == 1 and "" not in outputs


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (("landmarks", "face.tps", "moved", "-o", "linked/out.csv", "--mirror", "--force"), 2),
        (("find", "face.tps", "face.png", "--overlay", "seen"), 2),
        (("track", "moved", "--box", "44,24,58,66", "-o", "out.csv"), 2),
        (("landmarks", "face.tps", "moved", "-o", "other.csv"), 0),
    ],
)
def test_a_second_run_on_an_output_is_refused(study, monkeypatch, second, status):
    def add(*arguments, original=Journal.add):
        original(*arguments)
        if waiting:
            results.append(run(*waiting.pop()))

    waiting, results = [second], []
    Path("linked").symlink_to(".")
    monkeypatch.setattr(Journal, "add", add)
    assert run(*MARK).status == 0 and len(read_examples("out.csv")) == 3
    assert (results[0].status, "another run" in results[0].err) == (status, status == 2)
    assert not [path for folder in (".", "seen") for path in Path(folder).glob(".*") if path.is_file()]


def test_an_output_in_a_linked_folder_reads_back(study):
    Path("disk/deep").mkdir(parents=True)
    Path("linked").symlink_to("disk/deep")
    assert run("landmarks", "face.tps", "moved/1.png", "-o", "linked/out.tps").status == 0
    for spelling in "linked/out.tps", "disk/deep/out.tps":
        assert Path(read_examples(spelling)[0].picture).samefile("moved/1.png")
