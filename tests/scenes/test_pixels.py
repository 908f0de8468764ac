"""What a model is shown of a scene, in training and in detection."""

import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import lagfast
from lagfast._scenes import scene as scene_module
from support.maps import put_raster, tiles_of
from support.peers import peer
from support.writers import put

pytestmark = pytest.mark.filterwarnings("ignore:there is no val split")


def noise(*shape, high=256, dtype="u1"):
    return np.random.default_rng(0).integers(1, high, shape).astype(dtype)


def plain_tiles(pixels, tile, overlap, scale):
    image = Image.fromarray(pixels)
    image = image.resize(
        [max(round(side * scale), 1) for side in image.size], Image.Resampling.BILINEAR
    )
    while True:
        for x1, y1, x2, y2 in (windows := lagfast.tile_windows(image.size, tile, overlap)):
            padded = np.full((tile[1], tile[0], 3), 114, np.uint8)
            padded[: y2 - y1, : x2 - x1] = np.array(image)[y1:y2, x1:x2]
            yield padded
        if len(windows) == 1:
            return
        image = image.reduce(4)


@given(
    size=st.tuples(st.integers(5, 400), st.integers(5, 400)),
    tile=st.tuples(st.integers(15, 40), st.integers(15, 40)),
    overlap=st.sampled_from([0, 0.2, 0.45]),
    layout=st.sampled_from(
        [None, {}, {"tiled": True, "blockxsize": 32, "blockysize": 16, "compress": "zstd"}]
    ),
)
def test_every_grid_is_as_if_the_whole_scene_were_in_memory(tmp_path, size, tile, overlap, layout):
    pixels = noise(*size, 3)
    scene = pixels if layout is None else put_raster(tmp_path / "a.tif", pixels, **layout)
    ours, plain = tiles_of(scene, tile, overlap=overlap), plain_tiles(pixels, tile, overlap, 1)
    assert sorted(map(bytes, ours)) == sorted(map(bytes, plain))


@pytest.mark.parametrize("scale", [0.71, 0.25, 0.07])
def test_a_scene_that_is_shrunk_in_chunks_has_no_seams(monkeypatch, scale):
    monkeypatch.setattr(scene_module, "CHUNK_PIXELS", 2000)
    pixels = noise(300, 1500, 3)
    ours = np.array(tiles_of(pixels, 40, scale=scale), int)
    for tile in plain_tiles(pixels, (40, 40), 0.2, scale):
        assert np.abs(ours - tile).max(axis=(1, 2, 3)).min() <= 2


def test_overviews_are_used(tmp_path):
    path = put_raster(tmp_path / "a.tif", np.full((256, 256), 200, "u1"), "metres")
    with peer("rasterio").open(path, "r+") as file:
        file.build_overviews([2, 4])
    with peer("rasterio").open(path, "r+") as file:
        file.write(np.zeros((1, 256, 256), "u1"))
    assert (tiles_of(path, 64, scale=0.25)[0] == 200).all() and not tiles_of(path, 256)[0].any()


@pytest.mark.parametrize("dtype", ["u2", "i2", "f4", "f8"])
@pytest.mark.parametrize("bands", [1, 3, 8])
def test_other_types_are_stretched_in_both_commands(tmp_path, dtype, bands):
    values = noise(64, 64, bands, high=2048, dtype=dtype)
    values[:20] = 0
    path = put_raster(tmp_path / "in/a.tif", values, nodata=0)
    low, high = np.percentile(values[20:, :, :3], [2, 98])
    expected = ((values[..., :3] - low) * 255 / (high - low)).clip(0, 255) + np.zeros(3)
    expected[:20] = 114
    [seen] = tiles_of(path, 64)
    assert_allclose(seen, expected, atol=0.51)
    put(tmp_path / "in/a.txt", "0 .5 .5 .2 .2")
    lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 64, png=True)
    with Image.open(next(tmp_path.glob("out/images/train/*"))) as trained_on:
        assert_array_equal(trained_on, seen)


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_rare_bright_object_in_eleven_bits_stays_bright(tmp_path, name):
    values = np.full((100, 100, 3), 160, "u2")
    values[45:55, 45:55] = 2000
    for scene in (put_raster(tmp_path / name, values), values, Image.fromarray(values[..., 0])):
        assert tiles_of(scene, 100)[0][[0, 50], 50, 0].tolist() == [0, 255]


def test_a_deep_tiff_that_pillow_has_opened_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 9, 3, dtype="u2"))
    with Image.open(tmp_path / "a.tif") as image, pytest.raises(ValueError, match="pass its path"):
        tiles_of(image, 64)


def test_bands_are_those_marked_or_those_asked_for(tmp_path):
    def mark(file):
        roles = peer("rasterio.enums").ColorInterp
        file.colorinterp = [roles.undefined, roles.blue, roles.green, roles.red, roles.undefined]

    values = noise(32, 32, 5, high=52)
    path = put_raster(tmp_path / "a.tif", values, "metres", mark)
    assert_array_equal(tiles_of(path, 32)[0], values[..., 3:0:-1])
    with peer("rasterio").open(path) as dataset:
        assert_array_equal(
            tiles_of(dataset, 32, bands=[5], range=(0, 51))[0], 5 * values[..., [4] * 3]
        )
    with pytest.raises(ValueError, match="no band 6"):
        tiles_of(path, 32, bands=[6, 1, 2])


def test_grey_of_few_bits_and_inverted_grey(tmp_path):
    values = np.array([[0, 15]], "u1")
    tifffile.imwrite(tmp_path / "inverted.tif", values, photometric="miniswhite")
    assert tiles_of(put_raster(tmp_path / "a.tif", values, nbits=4), 2)[0][0, :, 0].tolist() == [
        0,
        255,
    ]
    assert tiles_of(tmp_path / "inverted.tif", 2)[0][0, :, 0].tolist() == [255, 240]


def test_a_palette_and_an_orientation_count(tmp_path):
    peer("rasterio")
    image = Image.fromarray(noise(32, 32, 3)).quantize(9)
    (exif := Image.Exif())[0x0112] = 6
    image.save(tmp_path / "a.tif")
    image.save(tmp_path / "b.tif", exif=exif)
    assert_array_equal(tiles_of(tmp_path / "a.tif", 32)[0], image.convert("RGB"))
    assert_array_equal(tiles_of(tmp_path / "b.tif", 32)[0], np.rot90(image.convert("RGB"), -1))


@pytest.mark.parametrize("kind", ["alpha", "mask", "nodata", "png"])
def test_empty_ground_is_grey_and_no_tile_has_only_that(tmp_path, kind):
    pixels, is_ground = noise(64, 256, 3), np.broadcast_to(np.arange(256) < 100, (64, 256))
    rgba, path = np.dstack([pixels, is_ground * np.uint8(255)]), tmp_path / "in/a.tif"
    if kind == "mask":
        put_raster(path, pixels, edit=lambda file: file.write_mask(is_ground))
    elif kind == "nodata":
        put_raster(path, pixels * is_ground[..., None], nodata=0)
    else:
        path = put_raster(path.with_suffix(".png" if kind == "png" else ".tif"), rgba)
    first, second, _coarse = tiles_of(path, 64, overlap=0)
    assert_array_equal(
        np.hstack([first, second]), np.where(is_ground[..., None], pixels, 114)[:, :128]
    )
    put(tmp_path / "in/a.txt", "0 .1 .5 .1 .2")
    written = lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 64, overlap=0, keep_empty=1)
    assert (
        len(lagfast.load_labels(written.data).files) == 2 and "2 with no ground" in written.summary
    )


def vrt_of(other):
    source = f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
    band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
    return f'<VRTDataset rasterXSize="64" rasterYSize="64">{band}</VRTDataset>'


def test_no_file_makes_us_open_another(tmp_path):
    secret = put_raster(tmp_path / "elsewhere/secret.tif", np.full((64, 64), 77, "u1"))
    with pytest.raises(lagfast.FileContentError, match="cannot be decoded"):
        tiles_of(put(tmp_path / "named.tif", vrt_of(secret)), 64)
    with pytest.raises(lagfast.FileContentError, match="cannot be decoded"):
        tiles_of(put(tmp_path / "named.tif", "II" + vrt_of(secret)), 64)

    scene = put_raster(tmp_path / "a.tif", np.zeros((256, 256), "u1"))
    put(tmp_path / "a.tif.ovr", vrt_of(secret))
    assert not tiles_of(scene, 64, scale=0.25)[0].any()

    item = f'<Item name="OVERVIEW_FILE" domain="OVERVIEWS">{secret}</Item>'
    tifffile.imwrite(
        tmp_path / "b.tif",
        np.zeros((256, 256), "u1"),
        extratags=[(42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>")],
    )
    with pytest.raises(lagfast.FileContentError, match="names another file"):
        tiles_of(tmp_path / "b.tif", 64, scale=0.25)


def test_a_tiff_that_cannot_be_shown_whole_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "pages.tif", noise(8, 60, 90))
    whole = put_raster(tmp_path / "cut.tif", noise(300, 300, 3), compress="lzw")
    whole.write_bytes(whole.read_bytes()[:9000])
    for name, cause in (("pages.tif", "8 pages"), ("cut.tif", "cannot be decoded")):
        with pytest.raises(lagfast.FileContentError, match=f"{name}: .*{cause}"):
            tiles_of(tmp_path / name, 64)


def test_without_rasterio_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 9))
    with pytest.raises(lagfast.FileContentError, match=r"a\.tif: .*lagfast\[geo\]"):
        tiles_of(tmp_path / "a.tif", 64)


def test_gdals_cache_is_left_as_it_was(tmp_path):
    setting = peer("rasterio.env").get_gdal_config
    before = setting("GDAL_CACHEMAX")
    tiles_of(put_raster(tmp_path / "a.tif", noise(9, 9)), 64)
    assert setting("GDAL_CACHEMAX") == before
