"""Angle lists and label tables as people save them, and the data modules that read the latter."""

from pathlib import Path

import numpy as np
import pytest
from helpers import fan

import lightning_equi as le
from lightning_equi.io.angles import read_angles
from lightning_equi.io.labels import read_labels


def write(text, name="table.csv"):
    Path(name).write_bytes(text.encode())
    return name


@pytest.mark.parametrize(
    "text",
    [
        "0\n1.5\n-30\n",
        "\ufeff0\r\n\r\n1.5\r\n-30",
        "0, 1.5, -30",
        "[0,1.5,-30]",
        "0;1,5;\N{MINUS SIGN}30",
        "Scan 12\nangle\n0°\n1,5°\n-30°\n",
        "# degrees\n0\t1.5e0\t-30 # last",
        'Run 7;;\n;;\nView;"Angle (deg)";time\n1;0;9\n2;1,5;9\n3;-30;9\n',
    ],
)
def test_angle_lists_give_the_same_angles(text):
    assert read_angles(write(text)).tolist() == [0, 1.5, -30]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0\n2,5\n3,10", "several columns"),
        ("0\nten\n20", "line 2"),
        ("", "no angles"),
        ("view,angle\n", "no angles"),
        ("View\n1\n2\n", "none of angles"),
    ],
)
def test_ambiguous_angle_lists_are_refused(text, message):
    with pytest.raises(le.InputError, match=message):
        read_angles(write(text))


@pytest.fixture
def scans():
    for name in ("a.npy", "b 2.npy"):
        np.save(name, np.zeros((2, 40)))


@pytest.mark.usefixtures("scans")
@pytest.mark.parametrize(
    "text",
    [
        "file,wall\na.npy,1.5\nb 2.npy,20\n",
        "\ufeffFile;Wall\r\nA.NPY;1,5\r\n;\r\nb 2;20\r\n",
        'Wall thickness, March\n\n"wall"\t"File name"\n1.5\t./a.npy\n2e1\t"b 2.npy"',
        "file , wall,,\n a.npy , 1.5,,\n# second batch\nfile , wall,,\nb 2.npy,20,,\n",
    ],
)
def test_label_tables_give_the_same_labels(text):
    labels = read_labels(write(text))
    assert [file.name for file in labels.files] == ["a.npy", "b 2.npy"]
    assert labels.values().tolist() == [[1.5], [20]]


@pytest.mark.usefixtures("scans")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.npy,1\n", "no header"),
        ("file,wall\nc.npy,1\n", "line 2: there is no scan 'c.npy'"),
        ("file,wall\na.npy,\n", "line 2: 'wall' is empty"),
        ("file,wall\na.npy,1\nA.npy,2\n", "lines 2 and 3"),
        ("file,wall\na.npy,1,5\n", "more cells"),
        ("file,wall,note\na.npy,1,checked\n", "'note' holds no numbers"),
        ("file;wall\na.npy;1,234\n", "decimals or thousands"),
        ("file,wall\na.npy,3 mm\n", "not a plain number"),
        ("file,wall,split\na.npy,3,tset\n", "'tset'"),
    ],
)
def test_ambiguous_label_tables_are_refused(text, message):
    with pytest.raises(le.InputError, match=message):
        read_labels(write(text)).values()


def dense_scans(labels):
    """Each scan holds 100 times its number plus the view's, in every cell."""
    for number in range(len(labels)):
        sinogram = np.repeat(100.0 * number + np.arange(37) % 36, 80).reshape(37, 80)
        np.savez(f"{number}.npz", sinogram=sinogram, angles_deg=np.arange(0, 361, 10))
    table = write("file,label\n" + "".join(f"{number}.npz,{label}\n" for number, label in enumerate(labels)))
    data = le.DenseScansDataModule(le.RayTransform(fan([0, 90])), table, val_fraction=0.3)
    return data, *(data.samples(split).sinograms[:, 0, :, 0].long() for split in ("train", "val"))


def test_cuts_of_one_object_stay_on_one_side():
    data, train, val = dense_scans(["good", "Good", "bad", "good", "BAD", "bad"])
    assert data.classes == ["bad", "good"]
    assert len(train) + len(val) == 6 * 36
    assert ((train[:, 1] % 100 - train[:, 0] % 100) % 36 == 9).all()
    assert len((val // 100).unique()) == 2
    assert not np.isin(val // 100, train // 100).any()


def test_when_each_object_is_a_class_no_view_is_on_both_sides():
    _, train, val = dense_scans(["a", "b", "c"])
    assert (val // 100).unique().tolist() == (train // 100).unique().tolist() == [0, 1, 2]
    assert not np.isin(val, train).any()


@pytest.mark.usefixtures("scans")
def test_an_object_cannot_be_listed_on_both_sides():
    table = write("file,wall,object,split\na.npy,1,P7,train\nb 2.npy,2,p7,test\n")
    with pytest.raises(le.InputError, match="both train and test"):
        le.ScansDataModule(le.RayTransform(fan()), table).setup("fit")
