import io
from contextlib import closing

import numpy as np
import pytest
import tifffile
from PIL import Image

from jetgraph.review import tiles
from tests.review.studies import edit, edit_json, opened, place, truth
from tests.samples import portrait, save

pytest.importorskip("flask")
from jetgraph.review.server import create_app

OWN = "127.0.0.1:5000"


def client_of(study):
    app = create_app(study, 5000, "token", ["ticket"])
    app.config["SERVER_NAME"] = OWN
    return app.test_client()


@pytest.fixture
def client(study):
    return client_of(study)


def fetched(client, address):
    return np.array(Image.open(io.BytesIO(client.get(f"/token/pictures/{address}").data)), int)


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("", {}),
        ("/tokem", {}),
        ("/tökén", {}),
        ("/token", {"Host": "rebound.invalid:5000"}),
        ("/token", {"Host": "127.0.0.1:5001"}),
        ("/token", {"Origin": "http://other.invalid"}),
        ("/token", {"Origin": "http://127.0.0.1:5001"}),
        ("/token", {"Origin": "null"}),
    ],
)
def test_only_the_own_page_is_answered(study, client, prefix, headers):
    for address in "/", "/app.js", "/changes", "/pictures/0":
        assert client.get(f"/token{address}", headers={"Origin": f"http://{OWN}"}).status_code == 200
        assert client.get(prefix + address, headers=headers).status_code == 403
    assert client.post(f"{prefix}/edits", json=edit_json(study, 0, truth(0)), headers=headers).status_code == 403
    assert study.names == ()


def test_the_address_that_the_browser_was_given_works_once(client):
    assert client.get("/ticket/").location == "/token/"
    assert client.get("/ticket/").status_code == 403


def test_nothing_outside_the_folder_is_served(client, faces):
    (faces / "1.png").unlink()
    (faces / "1.png").symlink_to(save(faces.parent / "private.png", portrait()))
    assert "leads out" in client.get("/token/pictures/1").json["error"]
    for address in "pictures/4", "pictures/-1", "pictures/0/99/0/0", "../private.png", "..%2fserver.py", "0.png":
        assert client.get(f"/token/{address}").status_code == 404


def test_the_page_exports_only_into_the_folder_and_asks_before_it_replaces(study, client, faces):
    def exported(name, format="tps", **more):
        return client.post("/token/exports", json={"name": name, "format": format, **more}).status_code

    assert exported("early") == 400
    edit(study, 0, truth(0), accepted=True)
    assert [exported("waiting"), exported("accepted", accepted_only=True)] == [400, 200]
    place(study)
    assert [exported("a"), exported("a.tps"), exported("a", force=True)] == [200, 409, 200]
    (faces / "link").symlink_to(faces.parent)
    refused = [exported("../a"), exported(".a"), exported("link", "pts"), exported("b", "doc")]
    assert [*refused, exported("b", units_per_pixel=-1), exported("b", units_per_pixel="x")] == [400] * 6
    assert [path.name for path in faces.parent.iterdir()] == ["faces"]


@pytest.mark.parametrize(
    "change",
    [
        {"picture": 9},
        {"picture": -1},
        {"names": ["a"] * 6},
        {"names": [1] * 6},
        {"points": [[1, 2]]},
        {"points": [[500, 2]] * 6},
        {"points": "text"},
        {"manual": [True]},
        {"keys": ["a"] * 6},
        {"curves": [5]},
        {"revision": None},
        {"strokes": [0, 5]},
        {"parts": [1, 144 * 120]},
        {"ruler": {"ticks": [[1, 1], [1, 1]], "length": 5, "box": None}},
        {"ruler": {"ticks": [[1, 1], [9, 1]], "length": 0, "box": None}},
        {"keys": [], "names": [], "points": [], "manual": [], "accepted": True},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_bad_edit_is_refused(study, client, change):
    reply = client.post("/token/edits", json=edit_json(study, 0, truth(0)) | change)
    assert (reply.status_code, bool(reply.json["error"]), study.store.read()[1]) == (400, True, {})


def test_only_what_changed_is_sent(study, client):
    edit(study, 0, truth(0))
    version = client.get("/token/changes").json["version"]
    sent = edit_json(study, 2, truth(2), manual=[0])
    [picture] = client.post(f"/token/edits?since={version}", json=sent).json["pictures"]
    assert (picture["id"], picture["marks"]["points"]) == (2, [truth(2)[0].tolist()] + [None] * 5)
    assert client.post("/token/edits", json=sent | {"token": "another"}).status_code == 409


def test_deep_and_turned_pictures_are_shown_upright_and_with_contrast(tmp_path):
    grey = portrait()[..., 1]
    faint = grey.astype(np.uint16) + 30000
    faint[0, 0] = 65535
    tifffile.imwrite(tmp_path / "0.tif", faint, compression="lzw")
    tifffile.imwrite(tmp_path / "1.tif", portrait().astype(np.uint16) * 16)
    tifffile.imwrite(tmp_path / "2.tif", grey / np.float32(100) - 1)
    save(tmp_path / "3.png", portrait(), orientation=6)
    with closing(opened(tmp_path.resolve())) as study:
        client = client_of(study)
        for index, expected in enumerate([grey, portrait(), grey, portrait()]):
            assert np.abs(fetched(client, index) - expected).mean() < 15  # stretching changes them a little


def test_tiles_fit_together_into_each_level(client, monkeypatch):
    for name, value in {"OVERVIEW_SIDE": 40, "TILE_SIDE": 50, "STRIP_PIXELS": 900, "CACHE_BYTES": 1}.items():
        monkeypatch.setattr(tiles, name, value)
    for number in range(4):
        assert np.array_equal(fetched(client, number), Image.fromarray(portrait(10 * number)).reduce(4))
    for level, count in (0, 3), (1, 2):
        whole = np.array(Image.fromarray(portrait()).reduce(2**level))
        for x, y in np.ndindex(count, count):
            expected = whole[max(0, 50 * y - 1) : 50 * y + 51, max(0, 50 * x - 1) : 50 * x + 51]
            assert np.array_equal(fetched(client, f"0/{level}/{x}/{y}"), expected)
    assert client.get("/token/pictures/0/0/3/0").status_code == 404
