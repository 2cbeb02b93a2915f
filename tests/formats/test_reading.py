"""Files as other programs and people write them. Each holds the same two points, or is refused."""

import base64
import json
import re
import subprocess
import sys

import numpy as np
import pytest

from jetgraph import InputError, read_examples
from jetgraph.formats import read_parts, read_scales
from tests.samples import portrait, save

POINTS = [(10.5, 20), (100, 90.25)]

LABELME_POINTS = [{"label": n, "points": [point], "shape_type": "point"} for n, point in zip("ba", POINTS, strict=True)]
COCO = {
    "images": [{"id": 7, "file_name": "w.png", "width": 144, "height": 120}],
    "annotations": [{"image_id": 7, "category_id": 1, "keypoints": [10.5, 20, 2, 100, 90.25, 1]}],
    "categories": [{"id": 1, "keypoints": ["b", "a"]}],
}
DLIB = """<dataset><images><image file='w.png'><box top='5' left='5' width='120' height='99'>
<part name='b' x='10.5' y='20'/><part name='a' x='100' y='90.25'/></box></image></images></dataset>"""

SHAPES = """<shapes type=list>
\t<image.name type=vector names=FALSE length=1 as.numeric=FALSE >stale.JPG</image.name>
\t<landmarks.pixel type=matrix rownames=TRUE colnames=FALSE nrow=2 ncol=2 as.numeric=TRUE >
\t\tb\t10.5\t20
\t\ta\t100\t90.25
\t</landmarks.pixel>
</shapes>
"""

SAME = {
    "shapes/w.txt": SHAPES,
    "plain/w.txt": "# x y\r\n10.5\t20\r\n\r\n1e2  90.25\r\n",
    "commas/w.txt": "10,5 20\n100 90,25",
    "bare/w.csv": "10.5,20\n100, 90.25\n,\n",
    "header/w.txt": "x y\n10.5 20\n100 90.25\n",
    "napari/w.csv": "index,axis-0,axis-1\n0.0,20.0,10.5\n1.0,90.25,100.0\n",
    "slice/w.csv": "index,axis-0,axis-1,axis-2,label\n0,3,20,10.5,b\n1,3,90.25,100,a\n",
    "ml-morph.csv": "id,X1,Y1,X2,Y2\nw.png,10.5,100,100,29.75\n",
    "ml-morph output.csv": "id,box_id,X1,Y1,X2,Y2\nw.png,1_1_9_9,10.5,20,100,90.25\n",
    "geomorph.tps": "LM=2\n0 0\n0 0\nSCALE=0\nID=v.png\n\nLM=2\n10.5 100\n100 29.75\nID=w.png\n",
    "tps.txt": "LM=2\n10.5 100\n100 29.75\nRADII=3\n7 8 9\nVARIABLES=sex=f\nIMAGE=w.png\n",
    "renamed/w.tps": "LM=2\n10.5 100\n100 29.75\nIMAGE=DSC_0001.JPG\n",
    "plain.tps": "LM=2\n10.5 100\n100 29.75\nIMAGE=w.png\nID=0\n",
    "windows.TPS": "\ufefflm=2\r\n10.5\t100.\r\n1e2  2.975E+01 \r\n\r\nimage=C:\\My data\\W.PNG\r\nSCALE=\r\n\x1a",
    "commas.tps": "LM=2\n10,50000 100,00000\n100,00000 29,75000\nIMAGE=w.png\nSCALE=0,0125\n",
    "id only.tps": "LM = 2\r10.5 100\r100 29.75\rID=w\rCOMMENT=a=b\r",
    "long.csv": "image,landmark,x,y\nw.png,b,10.5,20\nw.png,a,100,90.25\n",
    "excel.csv": "\ufeffWings;;;\r\n;;;\r\n Image ;Landmark;X (px); Y\r\nw.png;b;10,5;20\r\n;;;\r\nw.png;a;100;90,25",
    "quoted.csv": 'sep=,\n"","y","x","File Name"\n"1","20","10,5","w.png"\n"2","90,25","100","w.png"\n',
    "tabs.tsv": "image\tx\ty\nw.png\t10.5\t20\nw.png\t100\t90.25\n",
    "wide.csv": "id,b_x,b_y,a_x,a_y,sex\nw,10.5,20,100,90.25,f\n",
    "numbered.csv": "File;X1;X2;Y1;Y2\nw.png;10,5;100;20;90,25\n",
    "imagej.csv": " ,Label,Area,X,Y\n1,w.png:0020-0010,0,10.500,20.000\n2,w.png:0090-0100,0,100.000,90.250\n",
    "w.csv": " ,X,Y\n1,10.5,20\n2,100,90.25\n",
    "deeplabcut.csv": "scorer,me,me,me,me\nbodyparts,b,b,a,a\ncoords,x,y,x,y\nlabeled-data/v/w.png,10.5,20,100,90.25\n",
    "w.pts": "version: 1\r\nn_points:  2\r\n{\r\n11.5 21\r\n101 91.25\r\n}",
    "labelme.json": json.dumps({"shapes": LABELME_POINTS, "imagePath": "..\\old\\w.png", "imageData": None}),
    "coco.json": "\ufeff" + json.dumps(COCO),
    "dlib.xml": DLIB,
}

REFUSED = [
    ("a.tps", "LM3=1\n1 2 3\nIMAGE=w.png", "line 1: the landmarks are 3-D"),
    ("a.tps", "LM=1\n1 2 3\nIMAGE=w.png", "line 2: the landmarks are 3-D"),
    ("a.tps", "LM=3\n-.4 .1\n.5 .2\n-.1 -.3\nIMAGE=w.png", "Procrustes"),
    ("a.tps", "LM=3\n1 2\n3 4\nIMAGE=w.png", "announces 3 points but 2 follow"),
    ("a.tps", "LM=1\n1 2\nIMAGE=w.png\nLM=2\n1 2\n3 4\nIMAGE=w.png", "has 1 landmarks but .* has 2"),
    ("a.tps", "LM=1\n1 2\nIMAGE=gone.png", "gone.png is not in .*--pictures"),
    ("a.tps", "LM=1\n1 2\nIMAGE=caf\udce9.png", "is not UTF-8"),
    ("a.tps", "LM=1\n1 two\nIMAGE=w.png", "line 2: 'two' is not a number"),
    ("a.tps", "LM=1\n1 2\n", "names no picture"),
    ("a.tps", "LM=1\n1 2\nID=u\nLM=1\n1 2\nID=w\nLM=1\n1 2\nID=v", r"2 of its pictures \(u, v\)"),
    ("w.csv", " ,X,Y\n1,0.146,0.278\n2,1.389,1.253\n", "inches"),
    ("w.csv", "index,axis-0,axis-1,axis-2\n0,1,2,3\n1,2,3,4\n", "3-D"),
    ("w.csv", "index,shape-type,vertex-index,axis-0,axis-1\n0,path,0,1,2\n", "shapes layer"),
    ("w.csv", "x,y,accepted\n1,2,maybe\n", "TRUE or FALSE"),
    ("w.txt", "1 10 20\n2 30 40\n", "3-D, or numbered"),
    ("w.txt", "#DIV/0! 20\n30 40\n", "only an x and a y"),
    ("w.csv", "index,axis-0,axis-1\n0,1,2\nTotal,1,2\n", "line 3"),
    ("a.csv", "id,X1,Y1,sex\nw.png,1,2,f\n", "edited table of ml-morph"),
    ("w.txt", SHAPES[:-30], "ends inside"),
    ("a.tps", " \n", "empty"),
    ("a.csv", "image,x,y,z\nw.png,1,2,3\nw.png,4,5,6", "3-D"),
    ("a.csv", "w.png,1,2\n", "no header"),
    ("a.csv", "image,x,y\nw.png,10,5,20\n", "line 2: the row has more cells"),
    ("a.csv", "image;x;y\nw.png;1.234;20\n", "1.234 could have a decimal mark or thousands"),
    ("a.csv", "image,landmark,x,y\nw.png,a,1,2\nw.png,a,3,4", "has a twice"),
    ("a.csv", "image,landmark,x,y\nw.png,tip,1,2\nv.png,Tip.,3,4", "both 'Tip.' and 'tip'"),
    ("a.csv", "image,x,y\nw.png,1,\n", "only one of x and y"),
    ("a.csv", "image,x,y\n", "no marked landmarks"),
    ("w.pts", "point\n2\n1 2\n3 4\n", "elastix"),
    ("w.pts", "n_points: 2\n{\n1 2\n", "braces"),
    ("a.json", json.dumps(COCO)[:-9], "not valid"),
    ("a.json", "[1, 2]", "neither LabelMe"),
    ("a.json", json.dumps(COCO).replace("144", "288"), "marked on 288×120 pixels"),
    ("a.xml", DLIB[:-9], "not well-formed"),
    ("a.xml", "<annotation/>", "not dlib's"),
    ("a.xlsx", "PK", "format is unknown"),
]


@pytest.fixture
def write(tmp_path):
    save(tmp_path / "pictures/w.png", portrait())

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(errors="surrogateescape"))
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", SAME)
def test_the_same_points_however_they_are_saved(tmp_path, write, name):
    [example] = read_examples(write(name, SAME[name]), tmp_path if "/" in name else None)
    assert example.picture == tmp_path / "pictures/w.png"
    assert example.landmarks.tolist() == np.array(POINTS).tolist()
    assert example.landmark_names in (None, ("b", "a"), ("1", "2"))
    assert example.units_per_pixel == (0.0125 if name == "commas.tps" else None)


@pytest.mark.parametrize(("name", "text", "message"), REFUSED)
def test_a_message_names_the_file_the_cause_and_the_remedy(write, name, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_examples(write(name, text))
    assert name in str(refusal.value) and "; " in str(refusal.value)


@pytest.mark.parametrize("key", ["CURVES", "OUTLINES"])
def test_missing_points_and_curves_in_tps(write, key):
    text = f"LM=4\n-1 -1\nNA NA\n-1 119\n50 60\n{key}=1\nPOINTS=2\n1 2\n3 4\nIMAGE=w.png\n"
    [example] = read_examples(write("a.tps", text))
    np.testing.assert_equal(example.landmarks, [(np.nan, np.nan), (np.nan, np.nan), (-1, 1), (50, 60)])
    np.testing.assert_equal(example.curves, [[(1, 118), (3, 116)]])


def test_a_long_table_lines_up_landmarks_by_name(write):
    rows = ["image,landmark,x,y", "v.png,c,3,3", "v.png,a,1,1", "w.png,a,1,1", "w.png,b,2,2", "w.png,c,3,3"]
    first, second = read_examples(write("a.csv", "\n".join(rows)))
    assert first.landmark_names == second.landmark_names == ("a", "b", "c")
    np.testing.assert_equal(first.landmarks[:, 0], [1, np.nan, 3])


def test_an_outline_past_the_limit_is_thinned(write):
    outline = "".join(f"{n / 100} 20\n" for n in range(12_001))
    [example] = read_examples(write("a.tps", f"LM=1\n5 5\nOUTLINES=1\nPOINTS=12001\n{outline}IMAGE=w.png"))
    assert (len(example.curves[0]), example.curves[0][[0, -1], 0].tolist()) == (9_999, [0, 120])


@pytest.mark.parametrize("prefix", ["", "LM"])
def test_numbered_landmarks_come_in_the_order_of_their_numbers(write, prefix):
    numbers = [0, 1, 10, 2]
    parts = "".join(f"<part name='{prefix}{n}' x='{n}' y='5'/>" for n in numbers)
    shapes = [{"label": f"{prefix}{n}", "points": [(n, 5)], "shape_type": "point"} for n in numbers]
    for name, text in {
        "a.xml": re.sub("<part.*/>", parts, DLIB),
        "a.json": json.dumps({"shapes": shapes, "imagePath": "w.png"}),
        "a.csv": "image,landmark,x,y\n" + "".join(f"w.png,{prefix}{n},{n},5\n" for n in numbers),
    }.items():
        [example] = read_examples(write(name, text))
        assert example.landmarks[:, 0].tolist() == [0, 1, 2, 10]
        assert example.landmark_names[2] == f"{prefix}2"


def test_a_copied_file_belongs_to_the_picture_with_its_own_name(tmp_path, write):
    for name in "stale.JPG", "copy.png":
        save(tmp_path / "images" / name, portrait())
    for path in (
        write("shapes/copy.txt", SHAPES),
        write("images/copy.json", json.dumps({"shapes": LABELME_POINTS, "imagePath": "stale.JPG"})),
    ):
        assert read_examples(path.parent)[0].picture == tmp_path / "images/copy.png"


@pytest.mark.parametrize("is_folder_left", [True, False])
def test_a_namesake_in_another_folder_does_not_stand_in(tmp_path, write, is_folder_left):
    if is_folder_left:
        (tmp_path / "other").mkdir()
    path = write("a.csv", "image,x,y\nother/w.png,1,2\n" + "pictures/w.png,3,4\n" * (not is_folder_left))
    with pytest.raises(InputError, match=r"other/w\.png"):
        read_examples(path, require_pictures=True)


def test_what_earlier_releases_said_of_who_set_a_point(write):
    header = "image,landmark,x,y,confidence,manual,reliability\n"
    for name, text, accepted in [
        ("a.csv", f"{header}w.png,a,1,2,1,false,1\nw.png,b,3,4,1,true,1\n", True),
        ("a.csv", f"{header}w.png,a,,,,false,0.1\nw.png,b,3,4,1,true,0.1\n", False),
        ("a.tps", "LM=2\n1 2\n3 4\nIMAGE=w.png\nCOMMENT=jetgraph names:a,b manual:01", False),
    ]:
        [example] = read_examples(write(name, text))
        assert (example.accepted, example.provenance.manual.tolist()) == (accepted, [False, True])


def test_coco_polygons_are_parts(tmp_path, write):
    def square(category, low, high):
        ring = [low, low, high, low, high, high, low, high]
        return {"image_id": 7, "category_id": category, "segmentation": [ring], "bbox": [low, low] + [high - low] * 2}

    document = COCO | {"categories": [{"id": 1, "name": "skin"}, {"id": 2, "name": "eye"}]}
    path = write("a.json", json.dumps(document | {"annotations": [square(2, 25, 35), square(1, 10, 60)]}))
    [example] = read_examples(path)
    assert example.part_names == {1: "eye", 2: "skin"}
    assert example.parts[[30, 12, 100], [30, 55, 100]].tolist() == [1, 2, 0]
    assert np.array_equal(read_parts(path, tmp_path / "pictures/w.png").parts, example.parts)
    path = write("b.json", json.dumps(document | {"annotations": [square(1, 25, 35), square(1, 50, 70)]}))
    assert [(one.box[0], one.parts.sum()) for one in read_examples(path)] == [(25, 11**2), (50, 21**2)]


def test_a_table_of_boxes_is_not_taken_for_points(write):
    [example] = read_examples(write("a.csv", "image,x,y,width,height\nw.png,10,20,30,40\nv.png,,,,\n"))
    assert (example.landmarks, example.box) == (None, (10, 20, 30, 40))


def test_two_candidates_are_both_named_until_the_folder_is_given(tmp_path, write):
    save(tmp_path / "copy/w.png", portrait())
    path = write("a.tps", SAME["windows.TPS"])
    with pytest.raises(InputError, match=r"could be .*copy/w\.png or .*pictures/w\.png"):
        read_examples(path)
    assert read_examples(path, tmp_path / "copy")[0].picture == tmp_path / "copy/w.png"
    elsewhere = write("notes/a.tps", SAME["plain.tps"])
    assert read_examples(elsewhere, tmp_path / "pictures")[0].picture == tmp_path / "pictures/w.png"


def test_points_that_fit_only_the_unrotated_pixels(tmp_path, write):
    save(tmp_path / "turned.jpg", portrait(), 6)
    path = write("a.csv", "image,x,y\nturned.jpg,10,140\n")
    with pytest.raises(InputError, match=r"a\.csv, picture .*turned\.jpg: .*--unrotated"):
        read_examples(path)
    assert read_examples(path, unrotated=True)[0].landmarks.tolist() == [[3, 10]]


def test_labelme_areas_and_an_embedded_picture(tmp_path, write):
    shapes = [
        {"label": "skin", "shape_type": "polygon", "points": [(10, 10), (60, 10), (60, 50), (10, 50)]},
        {"label": "eye", "shape_type": "circle", "points": [(30, 30), (35, 30)]},
    ]
    embedded = base64.b64encode((tmp_path / "pictures/w.png").read_bytes()).decode()
    path = write("a.json", json.dumps({"shapes": shapes, "imagePath": "gone.png", "imageData": embedded}))
    [example] = read_examples(path)
    assert np.array_equal(example.picture, portrait())
    assert example.part_names == {1: "eye", 2: "skin"}
    assert example.parts[[30, 12, 100], [30, 55, 100]].tolist() == [1, 2, 0]
    assert np.array_equal(read_parts(path).parts, example.parts)


def test_scales(tmp_path, write):
    pictures = [tmp_path / name for name in ("a/1.jpg", "b/1.jpg", "2.jpg", "3.jpg")]
    path = write("scales.csv", "Image;Scale\nb\\1.jpg;0,5\nC:\\old\\2.jpg;2e-3\n3.jpg;\n")
    assert read_scales(path, pictures) == {pictures[1]: 0.5, pictures[2]: 0.002}
    path = write("scales.tps", "LM=0\nIMAGE=C:\\old\\a\\1.JPG\nSCALE=0,25\nLM=0\nID=3\nSCALE=4\nLM=0\nID=2\n")
    assert read_scales(path, pictures) == {pictures[0]: 0.25, pictures[3]: 4}
    assert read_scales(write("scales.csv", "image,scale\na/1.jpg,1\n"), pictures[1:]) == {}
    path = write("scales.csv", "image,scale\na/1.jpg,1\nb/1.jpg,2\n")
    assert read_scales(path, pictures[1:]) == {pictures[1]: 2}
    with pytest.raises(InputError, match=r"line 2: 1\.jpg could be"):
        read_scales(write("scales.csv", "image,scale\n1.jpg,1\n"), pictures)


UNDER_A_CAP = """
import resource, sys, time
from jetgraph import InputError, read_examples
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10,) * 2)
for path in sys.argv[1:]:
    try:
        read_examples(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_files_past_the_limits_are_refused_under_a_memory_cap(write):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    square = {"label": "a", "points": [(0, 0), (9, 0), (9, 9)]}
    files = {
        "a.tps": ("LM=999999999999\n1 2\n", "past the limit"),
        "w.pts": ("n_points: 99999999999\n{\n}", "past the limit"),
        "sparse.csv": ("image,landmark,x,y\n" + "".join(f"{n},{n},1,2\n" for n in range(9000)), "past the limit"),
        "deep.json": ("[" * 10**6, "nested"),
        "wide.json": (json.dumps({"shapes": [square], "imageWidth": 10**6, "imageHeight": 10**6}), "past the limit"),
        "laughs.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]><a>&e12;</a>', "entities"),
        "deep.xml": ("<a>" * 10**5 + "</a>" * 10**5, "not dlib's"),
    }
    paths = [write(name, text) for name, (text, _) in files.items()]
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True, check=True)
    for line, (name, (_, message)) in zip(done.stdout.splitlines(), files.items(), strict=True):
        assert name in line and message in line
