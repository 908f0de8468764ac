"""Where images are found, and what size they are taken to have."""

import io
import shutil
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import lagfast
from lagfast import FileContentError, load_labels
from lagfast._cli import main
from support import writers
from support.peers import peer
from support.writers import FORMATS, SMALL, contents, expected, put, put_image, tree

ROW = "0 .5 .5 .1 .1"
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><a tiff:Orientation="6"/></x:xmpmeta>'


def sizes(path):
    return load_labels(path).wh.round(3).tolist()


@pytest.mark.parametrize("ending", ["jpg", "tif", "png", "webp"])
@pytest.mark.parametrize(("orientation", "size"), [(3, [200, 100]), (6, [100, 200])])
def test_exif_orientation(tmp_path, ending, orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    put_image(tmp_path / f"a.{ending}", 200, 100, exif=exif)
    put(tmp_path / "a.txt", "0 .5 .5 1 1")
    assert sizes(tmp_path) == [size]


@pytest.mark.parametrize("byteorder", "<>")
def test_bigtiff_with_many_bands(tmp_path, byteorder):
    pixels = np.zeros((10, 30, 8), np.uint16)
    tags = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, bigtiff=True, byteorder=byteorder, **tags)
    put(tmp_path / "a.txt", "0 .5 .5 1 1")
    assert sizes(tmp_path) == [[30, 10]]


def test_a_scene_that_pillow_would_not_open(tmp_path):
    Image.new("1", (14_000, 14_000)).save(tmp_path / "a.png")
    put(tmp_path / "a.txt", "0 .5 .5 1 1")
    assert sizes(tmp_path) == [[14_000, 14_000]]


@given(
    orientation=st.integers(0, 9),
    byte_order=st.sampled_from("<>"),
    other_tags=st.sampled_from([0, 3, 200]),
    progressive=st.booleans(),
    profile=st.sampled_from([0, 70_000]),
    padding=st.sampled_from([b"", b"\xff\xff"]),
)
def test_jpeg_headers(tmp_path, orientation, byte_order, other_tags, progressive, profile, padding):
    exif = Image.Exif()
    exif.endian = byte_order
    exif.update({0x0112: orientation} | dict.fromkeys(range(1, other_tags + 1), 6))
    options = {"exif": exif, "progressive": progressive, "icc_profile": bytes(profile)}
    Image.new("RGB", (300, 17)).save(data := io.BytesIO(), "JPEG", **options)
    put(tmp_path / "a.jpg", data.getvalue().replace(b"\xff\xdb", padding + b"\xff\xdb", 1))
    put(tmp_path / "a.txt", "0 .5 .5 1 1")
    assert sizes(tmp_path) == [[17, 300] if 5 <= orientation <= 8 else [300, 17]]


def jpeg_with_late_exif(path):
    """After the frame's header, where some cameras and editors put it."""
    (exif := Image.Exif())[0x0112] = 6
    put_image(path, 600, 300)
    segment = b"\xff\xe1" + struct.pack(">H", len(exif.tobytes()) + 2) + exif.tobytes()
    path.write_bytes(path.read_bytes().replace(b"\xff\xc4", segment + b"\xff\xc4", 1))


def late_exif(path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 600), np.uint8)).save(path)
    chunk, data = b"eXIf" + exif.tobytes()[6:], path.read_bytes()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(data[:-12] + framed + data[-12:])


def only_xmp(path):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP)
    put_image(path, 600, 300, pnginfo=text, xmp=XMP.encode())


@pytest.mark.parametrize(
    ("name", "write", "size"),
    [("a.png", late_exif, [300, 600]), ("a.jpg", jpeg_with_late_exif, [300, 600])]
    + [(f"a.{e}", only_xmp, [600, 300]) for e in ("png", "jpg", "webp")],
)
def test_an_image_is_turned_as_opencv_turns_it(tmp_path, name, write, size):
    put(tmp_path / "set" / "a.txt", "0 .5 .5 1 1")
    write(path := tmp_path / "set" / name)
    assert sizes(tmp_path / "set") == [size]
    with Image.open(path) as photo:
        found = lagfast.detect_by_tiles(photo, lambda _: [[[0, 0, 640, 640, 1, 0]]], 640)
    assert found[0, 2:4].tolist() == size
    assert main(["tile", str(tmp_path / "set"), str(tmp_path / "tiles"), "--tile", "640"]) == 0
    assert list(peer("cv2").imread(str(path)).shape[1::-1]) == size


@pytest.mark.parametrize("format", ["yolo", "visdrone", "dota", "xview"])
def test_images_that_lie_elsewhere(tmp_path, format):
    FORMATS[format](root := tmp_path / "a" / "set", SMALL)
    shutil.move(next(root.glob("*images")), tmp_path / "photos")
    with pytest.raises((FileContentError, FileNotFoundError), match=r"images= \(--images\)"):
        load_labels(root)
    assert contents(load_labels(root, images=tmp_path / "photos")) == expected(SMALL)


@pytest.mark.parametrize("layout", ["{}", "{}/images", "images/{}"])
@pytest.mark.parametrize("description", [None, "train: train/images", "train: list.txt"])
def test_each_split_gets_its_own_images(tmp_path, layout, description):
    root = tree(tmp_path / "set", {f"{split}/labels/a.txt": ROW for split in ("train", "val")})
    if description:
        tree(root, {"data.yaml": description, "list.txt": "train/images/a.png"})
    for split, side in (("train", 100), ("val", 300)):
        put_image(tmp_path / "photos" / layout.format(split) / "a.png", side, side)
    assert load_labels(root, images=tmp_path / "photos").image_wh.tolist() == [[100, 100]]


@pytest.mark.parametrize("layout", ["{}", "{}_images", "images/{}", "{}/images"])
def test_a_table_finds_the_images_of_its_own_split(tmp_path, layout):
    for split, side in (("test", 100), ("validation", 300)):
        put_image(tmp_path / layout.format(split) / "a.png", side, side)
    path = put(tmp_path / "val-annotations-bbox.csv", "ImageID,XMin,XMax,YMin,YMax\na,0,.5,0,.5")
    assert sizes(path) == [[150, 150]]


@pytest.mark.parametrize("format", FORMATS)
def test_tile_takes_the_images_from_where_it_is_told(tmp_path, capsys, format):
    FORMATS[format](root := tmp_path / "a" / "set", SMALL)
    for folder in root.glob("*images"):
        shutil.rmtree(folder)
    for i, (width, height, _) in enumerate(SMALL):
        put_image(tmp_path / "photos" / f"{i}.jpg", width, height)
    command = ["tile", str(root), str(tmp_path / "tiles"), "--tile", "256"]
    assert main(command) == 1 and "--images" in capsys.readouterr().err
    assert main([*command, "--images", str(tmp_path / "photos")]) == 0
    assert len(load_labels(tmp_path / "tiles")) == len(expected(SMALL))


def test_the_usual_place_comes_first_and_the_given_one_alone(tmp_path):
    for folder, side in (("images", 100), ("car", 200), ("photos", 300)):
        put_image(tmp_path / folder / "a.png", side, side)
    for name in ("a.png", tmp_path / "images" / "a.png"):
        path = put(tmp_path / "car.csv", f"file,xmin,ymin,xmax,ymax\n{name},0,0,1,1")
        assert sizes(path) == [[100, 100]]
        assert load_labels(path, images=tmp_path / "photos").wh.tolist() == [[300, 300]]


def test_tile_does_not_cut_val_from_the_images_of_train(tmp_path, run):
    root = tree(tmp_path / "set", {f"labels/{split}/a.txt": ROW for split in ("train", "val")})
    tree(tmp_path, {"train/a.png": None})
    status, _, errors = run(
        "tile", root, tmp_path / "out", "--tile", 640, "--images", tmp_path / "train"
    )
    assert status == 1 and "was found for both" in errors


def test_images_must_be_a_folder(tmp_path):
    writers.yolo(tmp_path, SMALL)
    with pytest.raises(FileNotFoundError, match=r"images: .*nowhere"):
        load_labels(tmp_path, images=tmp_path / "nowhere")
