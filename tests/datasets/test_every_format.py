import codecs
import os
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from lagfast import FileContentError, load_labels
from support.data import unpack
from support.writers import FORMATS, SMALL, contents, expected, put

every_format = pytest.mark.parametrize("format", FORMATS)
box = st.tuples(st.integers(0, 2), *[st.integers(0, 30)] * 2, *[st.integers(2, 60)] * 2)
image = st.tuples(st.integers(80, 300), st.integers(80, 300), st.lists(box, max_size=4))
datasets = st.lists(image, min_size=1, max_size=4).filter(expected)


@every_format
@given(datasets)
def test_what_is_written_reads_back(format, dataset):
    with tempfile.TemporaryDirectory() as folder:
        FORMATS[format](Path(folder), dataset)
        labels = load_labels(folder)
    assert labels.format == format
    assert contents(labels) == expected(dataset)
    corners = sorted([x, y, x + w, y + h] for *_, boxes in dataset for _, x, y, w, h in boxes)
    assert sorted(labels.boxes.round(3).tolist()) == corners


@every_format
@given(st.data())
def test_mangled_files_give_only_our_errors(format, data):
    junk = st.binary(max_size=4) | st.sampled_from(
        [b"nan", b"-", b"1e999", b"9" * 400, b"null", b'"', b"[" * 9999, b",", b";", b"\n", b"<a>"]
    )
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        FORMATS[format](Path(folder), SMALL)
        files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        for _ in range(8):
            file = data.draw(st.sampled_from(files))
            clean = file.read_bytes()
            start = data.draw(st.integers(0, len(clean)))
            end = start + data.draw(st.sampled_from([0, 1, 5, len(clean)]))
            file.write_bytes(clean[:start] + data.draw(junk) + clean[end:])
            try:
                assert (load_labels(folder).resized(640) >= 0).all()
            except (FileContentError, FileNotFoundError) as error:
                assert folder in str(error)
            file.write_bytes(clean)


VARIATIONS = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "blank rows": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "spaced commas": lambda data: data.replace(b",", b", "),
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "no final newline": bytes.rstrip,
}


@every_format
@pytest.mark.parametrize("variation", VARIATIONS)
def test_ordinary_variation_reads_like_the_clean_file(tmp_path, format, variation):
    for file in FORMATS[format](tmp_path, SMALL):
        file.write_bytes(VARIATIONS[variation](file.read_bytes()))
    assert contents(load_labels(tmp_path)) == expected(SMALL)


@every_format
def test_odd_paths_and_stray_files_change_nothing(tmp_path, format):
    root = tmp_path / ("données [1] #" if os.name == "nt" else "données [1] #*?")
    file = FORMATS[format](root, SMALL)[0]
    for name in (".DS_Store", "Thumbs.db", f"._{file.name}", f"~${file.name}", f"{file.name}~"):
        put(file.parent / name, b"\x00\x05\x16\xff")
    put(file.parent / ".ipynb_checkpoints" / file.name, file.read_bytes())
    put(file.parent / "README.txt", "About\n2024 release\n")
    put(root / "meta.json", '{"version": 1}')
    put(root / "results.csv", "epoch,loss\n1,0.5\n")
    with suppress(OSError):  # Windows may not allow links
        (file.parent / f"gone{file.suffix}").symlink_to(root / "nothing")
        (file.parent / "loop").symlink_to(root)
    before = sorted(root.iterdir()), sorted(file.parent.iterdir())
    assert contents(load_labels(root)) == expected(SMALL)
    assert (sorted(root.iterdir()), sorted(file.parent.iterdir())) == before


@every_format
def test_a_cut_off_file_is_named_with_its_line(tmp_path, format):
    file = FORMATS[format](tmp_path, SMALL)[0]
    file.write_bytes(file.read_bytes()[:-17])
    with pytest.raises(FileContentError, match=rf"{file.name}, line \d+"):
        load_labels(tmp_path)


@every_format
def test_zero_size_boxes_are_counted(tmp_path, format):
    FORMATS[format](tmp_path, [*SMALL, (50, 50, [(0, 5, 5, 9, 0)])])
    labels = load_labels(tmp_path)
    assert (len(labels), labels.skipped) == (3, {"zero size": 1})


@every_format
def test_an_empty_dataset_says_where_it_looked(tmp_path, format):
    FORMATS[format](tmp_path, [(50, 50, [])])
    with pytest.raises(FileContentError, match="no boxes") as caught:
        load_labels(tmp_path)
    assert str(tmp_path) in str(caught.value)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("archive", "path", "count", "zero_size", "mean"),
    [
        ("visdrone", "VisDrone2019-DET-train", 343_204, 1, (38.594, 37.404)),
        ("visdrone", "VisDrone2019-DET-val", 38_759, 0, (31.065, 31.354)),
        ("visdrone_yolo", "images/val", 38_759, 0, (31.065, 31.354)),
        ("dior", "Annotations", 68_070, 3, (90.083, 96.372)),
        ("dior_oriented", "", 1_599, 0, (104.370, 107.834)),
        ("dota", "", 600, 0, (37.995, 40.855)),
        ("ships", "data.yaml", 472, 0, (67.931, 70.388)),
        ("cars", "data.yaml", 2_293, 0, (13.366, 20.837)),
        ("chess", "_annotations.coco.json", 2_108, 0, (120.829, 180.579)),
        ("raccoon", "raccoon_labels.csv", 217, 0, (282.230, 282.530)),
    ],
)
def test_real_datasets(tmp_path, archive, path, count, zero_size, mean):
    labels = load_labels(unpack(archive, tmp_path) / path)
    assert (len(labels), labels.skipped.get("zero size", 0)) == (count, zero_size)
    assert labels.wh.mean(axis=0, dtype=float) == approx(mean, abs=0.001)
