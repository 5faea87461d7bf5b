import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from unida.data.images import Unreadable, decode, digest, is_blank
from unida.data.inputs import read_target
from unida.data.views import Framing

# Only its encoder, which the product does without.
Image.register_save("HEIF", lambda image, file, _: pillow_heif.from_pillow(image).save(file, **image.encoderinfo))

FRAMING = Framing("whole", 32)
ORIENTATION = 0x0112
Turn = Image.Transpose
STORED_AS = {2: Turn.FLIP_LEFT_RIGHT, 3: Turn.ROTATE_180, 5: Turn.TRANSPOSE, 6: Turn.ROTATE_90, 8: Turn.ROTATE_270}


@pytest.fixture
def clean():
    """Smooth, so that lossy formats keep it, and unlike itself under every flip."""
    across, down = np.meshgrid(np.linspace(0, 255, 96), np.linspace(0, 255, 64))
    return Image.fromarray(np.dstack([across, down, across * down / 255]).astype(np.uint8))


def assert_looks_like(file, expected, tolerance=4):
    assert np.abs(FRAMING.load(file).astype(int) - FRAMING.load(expected)).mean() <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_formats_under_a_wrong_name(format, clean, tmp_path):
    clean.save(tmp_path / "a.JPG", format)
    assert_looks_like(tmp_path / "a.JPG", clean)


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif", "heic"])
def test_orientation(suffix, orientation, clean, tmp_path):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    clean.transpose(STORED_AS[orientation]).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert_looks_like(tmp_path / f"a.{suffix}", clean)
    with Image.open(tmp_path / f"a.{suffix}") as opened:
        assert_looks_like(opened, clean)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_broken_exif_does_not_cost_the_image(suffix, exif, clean, tmp_path):
    clean.save(tmp_path / f"a.{suffix}", exif=exif)
    assert_looks_like(tmp_path / f"a.{suffix}", clean)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "jpg"), ("CMYK", "tif"), ("YCbCr", "tif"), ("P", "png"), ("RGBA", "png")]
)
def test_colour_modes(mode, suffix, clean, tmp_path):
    clean.convert(mode).save(tmp_path / f"a.{suffix}")
    assert_looks_like(tmp_path / f"a.{suffix}", clean)


@pytest.mark.parametrize(
    ("dtype", "white", "suffix"),
    [
        ("u1", 255, "jpg"),
        ("u2", 65535, "png"),
        (">u2", 65535, "tif"),
        ("u2", 1023, "png"),
        ("u2", 4095, "tif"),
        ("u2", 16383, "png"),
        ("i4", 65535, "tif"),
        ("f4", 1, "tif"),
    ],
)
def test_greyscale_of_any_depth(dtype, white, suffix, clean, tmp_path):
    grey = ImageOps.grayscale(clean)
    Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype)).save(tmp_path / f"a.{suffix}")
    assert_looks_like(tmp_path / f"a.{suffix}", grey, tolerance=1)


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("RGBA", "webp"), ("LA", "png"), ("RGBA", "gif")])
def test_transparency_is_seen_on_white(mode, suffix, tmp_path):
    cut_out, expected = Image.new("RGBA", (64, 64), (0, 0, 0, 0)), Image.new("RGB", (64, 64), "white")
    for image in (cut_out, expected):
        image.paste("grey", (0, 0, 32, 32))
    cut_out.convert(mode).save(tmp_path / f"a.{suffix}")
    assert_looks_like(tmp_path / f"a.{suffix}", expected, tolerance=1)


@pytest.mark.parametrize("view", ["whole", "square", "short"])
@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (20_000, 3)])
def test_tiny_and_oblong_images(size, view, tmp_path):
    Image.new("RGB", size, (9, 9, 9)).save(tmp_path / "a.jpg")
    framing = Framing(view, 32)
    pixels = framing.load(tmp_path / "a.jpg")
    assert max(pixels.shape) <= 4 * framing.side
    assert np.array_equal(pixels[framing.window(pixels.shape)], np.full((32, 32, 3), 9))


def test_a_200_megapixel_photo_is_decoded_small(tmp_path):
    Image.new("L", (16_384, 12_288), 77).save(tmp_path / "a.jpg")
    image = decode(tmp_path / "a.jpg", 224)
    assert (image.size, image.getpixel((5, 5))) == ((2048, 1536), (77, 77, 77))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "avif", "heic"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_truncated_files_are_unreadable(suffix, kept, tmp_path):
    file = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(file)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(Unreadable):
        decode(file, 32)


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_a_rotated_uncompressed_tiff(mode, clean, tmp_path):
    clean.convert(mode).transpose(STORED_AS[6]).save(tmp_path / "a.tif", tiffinfo={ORIENTATION: 6})
    assert_looks_like(tmp_path / "a.tif", clean.convert(mode), tolerance=0)


def test_orientation_beside_a_mistyped_tag(clean, tmp_path):
    tags = struct.pack("<HHHII", 2, ORIENTATION, 3, 1, 6) + struct.pack("<HHI4sI", 0x011A, 2, 3, b"72", 0)
    clean.transpose(STORED_AS[6]).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert_looks_like(tmp_path / "a.jpg", clean)


def test_floats_that_overshoot():
    values = np.array([[0.5, 1.01, np.nan]], dtype=np.float32)
    assert np.asarray(decode(Image.fromarray(values), 1))[0, :, 0].tolist() == [128, 255, 0]


def test_digests_follow_content(clean, tmp_path):
    assert digest(clean) == digest(clean.copy()) != digest(clean.rotate(180))
    with pytest.raises(Unreadable, match="No such file"):
        digest(tmp_path / "gone.jpg")


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("u2", 7900, 8300), ("u2", 29300, 30300), ("f4", 20, 35), ("i4", -1000, 3000)]
)
def test_a_narrow_or_signed_band_is_stretched(dtype, low, high, clean, tmp_path):
    grey = ImageOps.grayscale(clean)
    values = (low + np.asarray(grey) / 255 * (high - low)).astype(dtype)
    values[0, :2] = 0, 65535  # a dead pixel and a hot one
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert_looks_like(tmp_path / "a.tif", grey)


def test_sixteen_bits_of_an_ordinary_picture_are_its_eight(clean):
    soft = 60 + np.asarray(ImageOps.grayscale(clean)) // 2
    assert np.array_equal(np.asarray(decode(Image.fromarray(soft.astype("u2") * 257), 1))[..., 0], soft)


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_deep_colour(white, clean, tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    rows = b"".join(b"\0" + row.tobytes() for row in (np.asarray(clean) / 255 * white).round().astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *clean.size, 16, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )
    assert_looks_like(tmp_path / "a.png", clean, tolerance=0)


@pytest.mark.parametrize(("ink", "ground"), [("white", "black"), ("ivory", "black"), ("black", "white")])
@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "gif")])
def test_ink_shows_on_a_clear_ground(ink, ground, mode, suffix, tmp_path):
    drawing, expected = Image.new("RGBA", (64, 64), (255, 255, 255, 0)), Image.new("RGB", (64, 64), ground)
    for image in (drawing, expected):
        image.paste(ink, (8, 8, 56, 16))
    drawing.convert(mode).save(tmp_path / f"a.{suffix}")
    assert_looks_like(tmp_path / f"a.{suffix}", expected, tolerance=1)


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "jpg"), ("RGBA", "png"), ("P", "png"), ("RGB", "heic")])
def test_colour_profiles_are_applied(mode, suffix, clean, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sGRB".encode("utf-16-be"))
    stored = Image.fromarray(np.asarray(clean)[..., [1, 0, 2]])
    stored.convert(mode).save(tmp_path / f"a.{suffix}", icc_profile=swapped)
    assert_looks_like(tmp_path / f"a.{suffix}", clean)
    for harmless in (srgb, b"damaged"):
        clean.save(tmp_path / "b.png", icc_profile=harmless)
        assert_looks_like(tmp_path / "b.png", clean, tolerance=0)


def test_blank_images(clean, tmp_path):
    Image.new("RGB", (300, 200), (200, 30, 90)).save(tmp_path / "a.jpg", quality=30)
    flat = [tmp_path / "a.jpg", Image.new("RGBA", (9, 9)), Image.new("I;16", (9, 9), 8000)]
    assert all(is_blank(FRAMING.load(each)) for each in flat)
    speck = Image.new("L", (32, 32), 255)
    speck.putpixel((3, 3), 240)
    assert not any(is_blank(FRAMING.load(each)) for each in (clean, speck))


def test_heic_needs_no_encoder(clean, tmp_path):
    """Whose licence is the GPL."""
    clean.save(tmp_path / "a.heic")
    program = "import pathlib, sys; sys.modules['pillow_heif'] = None; from unida.data.images import decode; "
    program += "print(decode(pathlib.Path(sys.argv[1]), 8).size)"
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.heic"], text=True) == "(96, 64)\n"


@pytest.mark.parametrize(("suffix", "tags"), [("nef", {254: 1}), ("dng", {50706: b"\1\4\0\0"}), ("cr2", {})])
def test_camera_raw_is_not_read_as_its_preview(suffix, tags, clean, tmp_path, caplog):
    clean.save(tmp_path / "whole.tif", tiffinfo={254: 2})
    # Behind compressed pixels, the tags leave room for Canon's mark.
    clean.save(raw := tmp_path / f"photo.{suffix}", "TIFF", tiffinfo=tags, compression=None if tags else "packbits")
    if not tags:
        raw.write_bytes(raw.read_bytes()[:8] + b"CR\2\0" + raw.read_bytes()[12:])
    assert read_target(tmp_path).names == ["whole.tif"] and f"1 .{suffix}" in caplog.text
    assert decode(tmp_path / "whole.tif", None).size == clean.size
    with pytest.raises(Unreadable, match="camera RAW"):
        decode(raw, None)
