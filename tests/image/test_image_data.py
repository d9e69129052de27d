import io
import struct
import zipfile
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from aaa.errors import InputError
from aaa.image.arrays import ImageLayout
from aaa.image.data import read_images
from aaa.models.pixels import Form


def read(data, **options):
    return read_images(data, ImageLayout(**options))


@given(
    st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 4)),
    st.sampled_from(
        [("uint8", 0, 255), ("uint16", 0, 65535), ("float16", 0, 1), ("float32", -1, 1), ("float64", 0, 255)]
    ),
    st.sampled_from(["hwc", "chw"]),
    st.booleans(),
)
def test_pixels_survive_any_form(shape, values, layout, flat):
    pixels = np.random.default_rng(0).integers(0, 256, (5, *shape), dtype=np.uint8)
    form = Form(shape, *values, layout, flat)
    found = read((form.restore(pixels), range(5)), layout=layout, pixel_range=values[1:], size=shape[:2])
    assert (found.form, len(found.notes)) == (form, 1)
    assert (found.pixels == pixels).all()


RAMP = np.linspace(0, 1, 2 * 5 * 6).reshape(2, 5, 6)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (RAMP * 2 - 1, [0, 1], "--pixel-range"),
        ((RAMP * 16).astype(np.uint8), [0, 1], "--pixel-range"),
        (RAMP.round().astype(np.uint8), [0, 1], "--pixel-range"),
        (np.ones((2, 3, 8, 3)), [0, 1], "--layout"),
        (np.ones((2, 7, 8, 9)), [0, 1], "1 to 4 channels"),
        (np.ones((8, 8, 3)), range(8), "single colour image"),
        (np.ones((2, 784)), [0, 1], "--size 28x28"),
        (np.where(RAMP > 0.9, np.nan, RAMP), [0, 1], "row 1: has a value that is not finite"),
        (RAMP[:0], [], "no images"),
        ([RAMP[0], RAMP[0, 1:]], [0, 1], "same size"),
        (RAMP, [0], "labels of shape"),
        (RAMP, [[1, 0], [1, 1]], "row 1: the label is not one-hot"),
        (RAMP, [0, np.nan], "row 1: the label"),
    ],
)
def test_doubtful_arrays_are_refused(x, y, message):
    with pytest.raises(InputError, match=message):
        read((x, y))


def test_a_stated_range_must_fit():
    for bounds in ("0,0.5", "0,255", "1,0", "a,b"):
        with pytest.raises(InputError, match="--pixel-range"):
            read((RAMP, [0, 1]), pixel_range=bounds)
    assert "rounded the values to 8 bits" in read((RAMP, [[0], [1.0]])).notes[1]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\n{0},7\n{1},cat\n",
        "{0}\t7\n\n{1}\tcat\n",
        "\ufeffMy images\r\nspecies;File name\r\n7.0;{0}\r\ncat;{1}\r\n",
        ",image,kind\n0,{0},7e0\n1,{1},cat\n",
    ],
)
def test_tables(text, data, folder_of, tmp_path):
    folder_of(data[0][:2], "ab")
    (tmp_path / "t.csv").write_text(text.format("classes/a/0.png", "classes\\b\\1.png"), newline="")
    found = read(tmp_path / "t.csv")
    assert (found.labels, (found.pixels == data[0][:2]).all()) == (["7", "cat"], True)
    assert read(pd.DataFrame({"file": found.files, "label": found.labels})).sha256 == found.sha256


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\nclasses/a/0.png,1\nnone.png,2\n", "line 3: there is no file 'none.png'"),
        ("path,label\nclasses/a/0.png,1\nclasses/a/0.png,\n", "line 3: the label"),
        ("path,a,b\nclasses/a/0.png,1,2\n", "--label-column"),
        ("classes/a/0.png\n", "only a path"),
        ("text,label\nhello,1\n", "--path-column"),
    ],
)
def test_bad_tables(text, message, data, folder_of, tmp_path):
    folder_of(data[0][:1], "a")
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")


def test_files_as_people_save_them(tmp_path):
    folder, grey = tmp_path / "a", np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
    folder.mkdir()
    Image.fromarray(grey).save(folder / "1.PNG")
    Image.fromarray(grey.astype(np.uint16) * 257).save(folder / "2.png")
    Image.fromarray(grey).convert("P").save(folder / "3.png")
    Image.fromarray(grey).convert("RGBA").save(folder / "4.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(folder / "10.png", exif=exif)
    Image.fromarray(np.rot90(grey)).save(folder / "11.tif", exif=exif)
    for name in (".DS_Store", "._1.png", "Thumbs.db"):
        (folder / name).touch()
    found = read(tmp_path)
    assert (found.pixels == grey[..., None]).all()
    assert (found.pixels.shape, found.files[4][-6:]) == ((6, 4, 6, 3), "10.png")
    assert "left out 1 file" in found.notes[1]
    Image.new("L", (9, 9)).save(folder / "5.jpg")
    with pytest.raises(InputError, match="--size"):
        read(tmp_path)
    assert read(tmp_path, size="2x3").pixels.shape == (7, 2, 3, 3)
    (folder / "5.jpg").write_bytes((folder / "1.PNG").read_bytes()[:50])
    with pytest.raises(InputError, match=r"5\.jpg: cannot be read"):
        read(tmp_path)


@pytest.mark.parametrize("side", [6_000, 10_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(side, tmp_path):
    """The file holds one pixel, so decoding it would give another message."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "0.png").write_bytes(
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    )
    with pytest.raises(InputError, match="25,000,000 pixels"):
        read(tmp_path)


def test_archives(tmp_path):
    path = tmp_path / "a.npz"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("x.npy", "y.npy"):
            with archive.open(name, "w") as file:
                np.lib.format.write_array_header_1_0(
                    file, {"descr": "|u1", "fortran_order": False, "shape": (10**9, 99, 99)}
                )
    with pytest.raises(InputError, match="The limits are"):
        read(path)
    np.savez(path, images=RAMP, y=[0, 1])
    with pytest.raises(InputError, match="has no array x, only 'images', 'y'"):
        read(path)
    np.savez(path, x=RAMP, y=np.array([0, None]))
    with pytest.raises(InputError, match="plain arrays"):
        read(path)


GREY = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10


@pytest.mark.parametrize(
    ("mode", "name", "channels", "expected"),
    [("P", "0.png", None, 1), ("L", "0.gif", None, 1), ("RGBA", "0.png", 1, 1), ("L", "0.png", 3, 3)],
)
def test_grey_files_in_any_mode(mode, name, channels, expected, tmp_path):
    (tmp_path / "a").mkdir()
    Image.fromarray(GREY).convert(mode).save(tmp_path / "a" / name)
    pixels = read(tmp_path, channels=channels).pixels
    assert (pixels.shape[3], (pixels == GREY[..., None]).all()) == (expected, True)


def test_a_palette_of_colours_stays_in_colour(tmp_path):
    (tmp_path / "a").mkdir()
    colours = np.dstack([GREY, GREY[::-1], 0 * GREY])
    Image.fromarray(colours).quantize().save(tmp_path / "a" / "0.png")
    assert (read(tmp_path).pixels[0] == colours).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (GREY.astype(np.uint16) * 16, "reach only 3,680"),
        (np.dstack([0 * GREY, GREY]), "only in its transparency"),
    ],
)
def test_files_that_would_lose_their_content_are_refused(values, message, tmp_path):
    (tmp_path / "a").mkdir()
    Image.fromarray(values).save(tmp_path / "a" / "0.png")
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_list_is_a_pair_or_two_images():
    assert read([RAMP, [3, 4]]).labels == ["3", "4"]
    assert read_images(list(RAMP), ImageLayout(), labelled=False).pixels.shape == (2, 5, 6, 1)
    with pytest.raises(InputError, match="converts only files"):
        read((RAMP, [0, 1]), channels=3)
