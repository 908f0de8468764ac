import os

import pytest

from lagfast import FileContentError, load_labels
from support import writers
from support.writers import FORMATS, SMALL, put, put_image


@pytest.fixture
def root(tmp_path):
    """Two boxes to train on, and one to validate."""
    root = tmp_path / "images" / "set"
    for split, rows in (("train", 2), ("val", 1)):
        put_image(root / "images" / split / "night" / "a.png", 64, 64)
        put_image(root / "images" / split / "background.png", 64, 64)
        put(root / "labels" / split / "night" / "a.txt", "0 .5 .5 .5 .5\n" * rows)
    put(root / "list.txt", "./images/train/night/a.png\nimages/train/background.png\n")
    return root


@pytest.mark.parametrize(
    ("path", "split", "count"),
    [
        ("", None, 2),
        ("", "Validation", 1),
        ("images", None, 3),
        ("labels", None, 3),
        ("labels", "val", 1),
        ("images/val", None, 1),
        ("images/val", "val", 1),
        ("labels/train/night/a.txt", None, 2),
        ("list.txt", None, 2),
        ("list.txt", "list", 2),
    ],
)
def test_yolo_paths(root, path, split, count):
    assert len(load_labels(root / path, split=split)) == count


@pytest.mark.parametrize(
    ("path", "split"), [("", "test"), ("", ""), ("images/val", "train"), ("list.txt", "val")]
)
def test_a_split_that_cannot_apply(root, path, split):
    with pytest.raises(ValueError, match="no split"):
        load_labels(root / path, split=split)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("train: images/train", 2),
        ("train: [images/train, images/val]", 3),
        ("path: .\ntrain:\tlist.txt\ntest:", 2),
        ("path: images\nTrain: val", 1),
        ("path: /moved/away\ntrain: images\\train", 2),
        ("train: ../images/train", 2),
        ("train: images/train\ndownload: !!python/object/apply:os.abort []", 2),
    ],
)
def test_data_yaml(root, text, count):
    assert len(load_labels(put(root / "data.yaml", text))) == len(load_labels(root)) == count


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("train: nowhere", FileNotFoundError, "train split is not at .*nowhere"),
        ("val: images/val", ValueError, "no split 'train', only val"),
        ("train: [[a]]", ValueError, "must be paths"),
        ("names: a\ntrain: [a", ValueError, "line 2"),
        ("just words", ValueError, "not a data.yaml"),
        ("a: " + "[" * 5000, ValueError, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_data_yaml(root, text, error, cause):
    with pytest.raises(error, match=cause):
        load_labels(put(root / "data.yaml", text))


@pytest.mark.usefixtures("links")
def test_linked_folders(root, tmp_path):
    for name in ("images", "labels"):
        (root / name).rename(tmp_path / f"stored-{name}")
        (root / name).symlink_to(tmp_path / f"stored-{name}")
    assert len(load_labels(root / "images" / "train")) == len(load_labels(root)) == 2


@pytest.mark.parametrize("format", FORMATS)
def test_a_root_gives_its_training_split(tmp_path, format):
    FORMATS[format](tmp_path / "Set2019-train", SMALL[:1])
    FORMATS[format](tmp_path / "valid", SMALL[1:])
    assert [len(load_labels(tmp_path, split=split)) for split in (None, "val")] == [2, 1]


@pytest.mark.parametrize("format", ["coco", "csv", "cvat"])
def test_a_file_may_be_asked_for_the_split_that_it_is_named_for(tmp_path, format):
    [file] = FORMATS[format](tmp_path, SMALL)
    assert len(load_labels(file.rename(file.with_stem("set_val")), split="val")) == 3


def test_voc_id_lists(tmp_path):
    writers.voc(tmp_path, SMALL)
    put(tmp_path / "ImageSets/Main/train.txt", "0\r\n\r\n")
    val = put(tmp_path / "ImageSets/Main/val.txt", "1")
    annotations = tmp_path / "Annotations"
    assert [len(load_labels(path)) for path in (tmp_path, annotations, val)] == [2, 3, 1]
    assert len(load_labels(annotations, split="val")) == 1
    with pytest.raises(FileContentError, match=r"val\.txt, line 2: '9' has no XML"):
        load_labels(put(val, "1\n9"))


def test_diors_two_copies_count_once(tmp_path):
    for kind in ("Horizontal", "Oriented"):
        put(tmp_path / f"{kind} Bounding Boxes" / "a.xml", writers.voc_text(*SMALL[0]))
    assert len(load_labels(tmp_path)) == 2


def test_format_overrides_the_name(tmp_path):
    path = writers.coco(tmp_path, SMALL)[0].rename(tmp_path / "export.dat")
    with pytest.raises(ValueError, match="which format"):
        load_labels(path)
    assert len(load_labels(path, format="coco")) == 3


def test_a_missing_path(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing"):
        load_labels(tmp_path / "nothing")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(root):
    os.mkfifo(root / "labels" / "train" / "background.txt")
    assert len(load_labels(root)) == 2
    with pytest.raises(ValueError, match="not a regular file"):
        load_labels(root / "labels" / "train" / "background.txt")


@pytest.mark.parametrize("where", ["data", "elsewhere/configs"])
def test_paths_from_the_trainers_root(root, where, monkeypatch):
    if where != "data":
        monkeypatch.chdir(root)
    assert len(load_labels(put(root / where / "mine.yaml", "train: ./images/train"))) == 2


def test_a_missing_dataset_is_not_replaced_by_what_lies_beside_its_yaml(root):
    with pytest.raises(FileNotFoundError):
        load_labels(put(root / "mine.yaml", "path: ../datasets/mine\ntrain: images"))


@pytest.mark.parametrize("format", ["yolo", "voc", "coco"])
def test_train_may_be_a_class_of_vehicle(tmp_path, format):
    for name in ("bus", "train"):
        FORMATS[format](tmp_path / name, SMALL)
    with pytest.raises(FileContentError, match=r"bus.*'train' or to 'all'"):
        load_labels(tmp_path)
    assert [len(load_labels(tmp_path, split=split)) for split in ("train", "all")] == [3, 6]


def test_the_chosen_split_is_shown(root):
    assert "train split" in repr(load_labels(root)) and load_labels(root / "images").split is None


@pytest.mark.parametrize("format", ["coco", "voc", "csv"])
@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_a_damaged_training_split_is_not_passed_over(tmp_path, format, encoding):
    FORMATS[format](tmp_path / "val", SMALL)
    [file] = FORMATS[format](tmp_path / "train", SMALL[:1])
    file.write_bytes(b"" if encoding is None else file.read_text().encode(encoding)[:-9])
    with pytest.raises(FileContentError, match=r"train.*" + file.name):
        load_labels(tmp_path)


@pytest.mark.parametrize("format", ["coco", "voc", "csv"])
@pytest.mark.parametrize("text", ["", "a photo of two cars"])
def test_a_stray_text_file_does_not_decide_the_format(tmp_path, format, text):
    FORMATS[format](tmp_path / "annotations", SMALL)
    put_image(tmp_path / "annotations" / "0.png", 64, 64)
    put(tmp_path / "annotations" / "0.txt", text)
    assert len(load_labels(tmp_path)) == 3


def test_a_trainers_output_is_not_labels(tmp_path):
    writers.yolo(tmp_path, SMALL)
    (tmp_path / "data.yaml").unlink()
    put(tmp_path / "runs/train/exp/results.txt", "0 0.1 0.2 0.3 0.4\n")
    assert len(load_labels(tmp_path)) == 3


def test_a_folder_named_for_val_is_not_a_version(tmp_path):
    for ending, rows in (("", 1), ("-val", 3)):
        put_image(tmp_path / f"images{ending}" / "a.png", 64, 64)
        put(tmp_path / f"labels{ending}" / f"a{ending}.txt", "0 .5 .5 .5 .5\n" * rows)
    assert len(load_labels(tmp_path / "images")) == 1
