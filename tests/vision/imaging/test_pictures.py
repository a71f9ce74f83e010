import io
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from plumewatch.core.errors import PictureError, PictureTooLargeError
from plumewatch.vision.imaging.pictures import MAX_BYTES, Picture
from tests.support.footage import encoded, texture
from tests.support.scenes.nights import Fire, thermal

IMAGE = Image.fromarray(texture())


def difference(bgr, image):
    return np.abs(bgr[..., ::-1].astype(int) - np.asarray(image.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "JPEG"), ("L", "JPEG"), ("CMYK", "JPEG"), ("RGB", "PNG"), ("L", "PNG"), ("P", "PNG"), ("RGBA", "PNG")],
)
def test_every_colour_mode_gives_the_same_bgr(mode, kind):
    image = IMAGE.convert(mode)
    assert difference(Picture.from_bytes(encoded(image, kind, quality=98)).native, image) < 4


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    grey = IMAGE.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(Picture.from_bytes(encoded(deep, "PNG")).native, grey) < 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone_at_every_size(kind, orientation):
    tagged = IMAGE.copy()
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    picture, upright = (
        Picture.from_bytes(encoded(tagged, kind, exif=tagged.getexif(), quality=98)),
        ImageOps.exif_transpose(tagged),
    )
    assert (picture.width, picture.height) == upright.size
    assert difference(picture.native, upright) < 4
    assert difference(picture.reduced(160 * 120), upright.reduce(2)) < 8


@given(kept=st.floats(0, 0.999), kind=st.sampled_from(["JPEG", "PNG"]), progressive=st.booleans())
def test_a_file_cut_anywhere_is_refused(kept, kind, progressive):
    whole = encoded(IMAGE, kind, progressive=progressive)
    with pytest.raises(PictureError):
        Picture.from_bytes(whole[: int(kept * len(whole))]).check_whole()


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), max_size=6), st.sampled_from(["JPEG", "PNG"]))
def test_a_damaged_header_is_read_or_refused_and_never_crashes(changes, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2026:07:14 12:00:00"
    content = bytearray(encoded(IMAGE, kind, exif=exif))
    for place, byte in changes:
        content[place] = byte
    try:
        picture = Picture.from_bytes(bytes(content))
        pixels = picture.reduced(100 * 100)
    except PictureError:
        return
    assert pixels.shape == (*picture.size_within(100 * 100)[::-1], 3)


def is_refused(work):
    try:
        work()
    except PictureError:
        return True
    return False


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, 700) | st.integers(-700, -1), st.just(255) | st.integers(0, 255)), max_size=3),
    st.sampled_from([{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}]),
    st.sampled_from(["RGB", "L", "CMYK"]),
)
def test_the_check_refuses_just_what_cannot_be_decoded(changes, options, mode):
    content = bytearray(encoded(IMAGE.convert(mode), **options))
    for place, byte in changes:
        content[place] = byte
    checked, decoded = (
        is_refused(lambda work=work: work(Picture.from_bytes(bytes(content))))
        for work in (Picture.check_whole, lambda picture: picture.native)
    )
    assert checked == decoded


def test_a_cameras_usual_jpeg_is_checked_without_decoding_it(monkeypatch):
    decoded = []
    monkeypatch.setattr(cv2, "imdecode", lambda *given: decoded.append(given))
    Picture.from_bytes(encoded(IMAGE) + bytes(100)).check_whole()
    assert not decoded


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>401 Unauthorized</html>", "not a JPEG or PNG"),
        (encoded(IMAGE, "GIF"), "not a JPEG or PNG"),
        (encoded(Image.new("RGB", (10, 10))), "too small"),
        (encoded(Image.new("RGB", (4000, 64))), "too narrow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(PictureError, match=cause):
        Picture.from_bytes(content)


def test_too_many_bytes_or_pixels_are_refused_before_decoding():
    with pytest.raises(PictureTooLargeError, match="64 MiB"):
        Picture.from_bytes(bytes(MAX_BYTES + 1))
    with pytest.raises(PictureTooLargeError, match="120 megapixels"):
        Picture.from_bytes(encoded(Image.new("1", (12_000, 11_000)), "PNG"))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read_and_one_cut_at_any_other_marker_is_not(options):
    whole = encoded(IMAGE, **options)
    for lacking in (1, 2):
        assert difference(Picture.from_bytes(whole[:-lacking]).native, Image.open(io.BytesIO(whole))) < 1
    for end in [*(marker.start() for marker in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", whole)), -6]:
        with pytest.raises(PictureError):
            Picture.from_bytes(whole[:end]).check_whole()


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_a_thermal_picture_shows_its_scene_and_a_fire_brighter_still(suffix):
    quiet, burning = (Picture.from_bytes(thermal(draw, 3, suffix)) for draw in (None, Fire(200, 180, levels=900)))
    assert (quiet.is_thermal, quiet.format, quiet.native.shape) == (True, suffix[1:].upper(), (256, 320, 3))
    assert np.ptp(quiet.native) > 100
    assert burning.native[180, 200, 0] > quiet.native.max() + 50
    assert np.abs(burning.native[:100].astype(int) - quiet.native[:100]).max() < 5
    with pytest.raises(PictureError, match=r"truncated or damaged|not a JPEG"):
        Picture.from_bytes(thermal(None, 0, suffix)[:9000]).check_whole()


def test_a_tiff_is_taken_only_if_it_is_thermal():
    assert not Picture.from_bytes(encoded(IMAGE.convert("L"), "PNG")).is_thermal
    with pytest.raises(PictureError, match="thermal TIFF"):
        Picture.from_bytes(encoded(IMAGE, "TIFF"))
