"""Still pictures: checked once, then decoded only at the size that is asked for."""

import io
import math
import re
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from plumewatch.core.errors import PictureError, PictureTooLargeError
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.thermal import white_hot

MAX_BYTES = 64 * 2**20
MAX_PIXELS = 120_000_000
MIN_SIDE = 64
MAX_ASPECT = 16
FORMATS = ("JPEG", "PNG")
LOOP_FRAME_MS, LOOP_REST_MS = 260, 900
# Bound now, since Ultralytics replaces it.
pillow_open = Image.open
_OTHER_FORMAT = "The file is not a JPEG or PNG image, nor a thermal TIFF of 16-bit grey."
_JPEG_END = b"\xff\xd9"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Any but a restart."""
_JPEG_FILLER = b"".join(b"\xa5\x5a" * 32 + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))
_SIDEWAYS = {5, 6, 7, 8}
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}


@dataclass(frozen=True)
class Picture:
    """An upright picture. A JPEG decodes at half size much faster than whole, so pixels come on demand."""

    width: int
    height: int
    content: bytes | Pixels = field(repr=False)
    format: str | None = None
    exif: Image.Exif = field(default_factory=Image.Exif, repr=False)
    is_thermal: bool = False
    """16-bit grey, in a PNG or a TIFF. Its pixels are given as people should see them."""
    _resized: dict[tuple[int, int], Pixels] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_pixels(cls, pixels: Pixels) -> "Picture":
        height, width = pixels.shape[:2]
        check_size(width, height)
        return cls(width, height, pixels)

    @classmethod
    def from_file(cls, path: Path) -> "Picture":
        try:
            check_length(path.stat().st_size)
            return cls.from_bytes(path.read_bytes())
        except OSError as error:
            raise PictureError(f"The file cannot be read: {error.strerror}.") from error

    @classmethod
    def from_bytes(cls, content: bytes) -> "Picture":
        """Reads the header alone. `check_whole` proves the rest."""
        check_length(len(content))
        with _open(content) as image:
            width, height = image.size
            check_size(width, height)
            exif = exif_of(image)
            if exif.get(ExifTags.Base.Orientation) in _SIDEWAYS and image.format != "TIFF":
                width, height = height, width
            kind = "JPEG" if image.format == "MPO" else image.format
            if kind == "TIFF" and not is_thermal(image):
                raise PictureError(_OTHER_FORMAT)
            return cls(width, height, content, kind, exif, is_thermal(image))

    def check_whole(self) -> None:
        """Raise if the file was cut short or its pixels cannot be decoded."""
        if not (self.format == "JPEG" and isinstance(self.content, bytes) and _is_one_whole_scan(self.content)):
            self._decoded(8)

    def size_within(self, max_pixels: int) -> tuple[int, int]:
        return self._size_at(min(max_pixels, self.width * self.height))

    def reduced(self, max_pixels: int) -> Pixels:
        """As `resized`, but never enlarged."""
        return self.resized(min(max_pixels, self.width * self.height))

    def resized(self, area: int) -> Pixels:
        """The picture in BGR, with about that many pixels. It is kept, so do not draw on it."""
        if (size := self._size_at(area)) not in self._resized:
            self._resized[size] = self._resize(*size)
        return self._resized[size]

    def _size_at(self, area: int) -> tuple[int, int]:
        scale = math.sqrt(area / (self.width * self.height))
        return round(self.width * scale), round(self.height * scale)

    def _resize(self, width: int, height: int) -> Pixels:
        if width > self.width or height > self.height:
            return cv2.resize(self.resized(self.width * self.height), (width, height), interpolation=cv2.INTER_CUBIC)
        factors = _REDUCED if self.format == "JPEG" else (1,)
        pixels = self._decoded(next(factor for factor in factors if self.width // factor >= width))
        if pixels.shape[:2] == (height, width):
            return pixels
        return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)

    @cached_property
    def native(self) -> Pixels:
        return self._decoded(1)

    def _decoded(self, factor: int) -> Pixels:
        if not isinstance(self.content, bytes):
            return self.content
        if self.is_thermal:
            return self._white_hot
        pixels = cv2.imdecode(np.frombuffer(self.content, np.uint8), _REDUCED[factor])
        if pixels is None and self._with_end_marker:
            pixels = cv2.imdecode(np.frombuffer(self._with_end_marker, np.uint8), _REDUCED[factor])
        if pixels is None:
            raise PictureError(f"The {self.format} file is truncated or damaged.")
        return pixels

    @cached_property
    def _white_hot(self) -> Pixels:
        try:
            with _open(bytes(self.content)) as image:
                return white_hot(np.asarray(ImageOps.exif_transpose(image)).astype(np.uint16))
        except (OSError, ValueError, SyntaxError, TypeError, struct.error) as error:
            raise PictureError(f"The {self.format} file is truncated or damaged.") from error

    @cached_property
    def _with_end_marker(self) -> bytes | None:
        """Some cameras leave it off a JPEG. None if any of the picture is missing as well."""
        if self.format != "JPEG" or not isinstance(self.content, bytes):
            return None
        content = self.content.removesuffix(b"\xff")
        return content + _JPEG_END if _has_every_scan(content) and _ends_its_last_scan(content) else None


def is_thermal(image: Image.Image) -> bool:
    return image.format in {"PNG", "TIFF"} and image.mode.startswith("I;16")


def check_length(length: int) -> None:
    if length == 0:
        raise PictureError("The file is empty.")
    if length > MAX_BYTES:
        raise PictureTooLargeError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MiB.")


def encode_jpeg(pixels: Pixels, quality: int = 88) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_loop(pictures: list[Pixels], quality: int = 85) -> bytes:
    """An animated WebP that rests on its last picture."""
    opening, *others = (Image.fromarray(one[..., ::-1]).resize(pictures[-1].shape[1::-1]) for one in pictures)
    buffer, durations = io.BytesIO(), [LOOP_FRAME_MS] * len(others) + [LOOP_REST_MS]
    opening.save(
        buffer, "WEBP", save_all=True, append_images=others, duration=durations, quality=quality, method=0, kmax=1
    )
    return buffer.getvalue()


def _open(content: bytes) -> ImageFile.ImageFile:
    try:
        return pillow_open(io.BytesIO(content), formats=(*FORMATS, "TIFF"))
    except Image.DecompressionBombError as error:
        raise _too_many_pixels() from error
    except UnidentifiedImageError as error:
        raise PictureError(_OTHER_FORMAT) from error
    except (OSError, ValueError) as error:
        raise PictureError("The image file is truncated or damaged.") from error


def _is_one_whole_scan(content: bytes) -> bool:
    """True of most cameras' JPEGs. A decoder refuses no data in such a scan, so only the tables need be tried."""
    with _open(content) as image:
        assert image.fp
        header, colours = content[: image.fp.tell()], len(image.getbands())
        is_baseline = struct.pack(">HHBHH", 0xFFC0, 8 + 3 * colours, 8, image.height, image.width) in header
    if not (is_baseline and (marker := _JPEG_MARKER.search(content, len(header))) and marker[0] == _JPEG_END):
        return False
    with suppress(OSError), _open(header + _JPEG_END) as empty:
        empty.draft("L", (1, 1))
        return bool(empty.load())
    return False


def _has_every_scan(content: bytes) -> bool:
    """A progressive JPEG comes in passes, and has all of them once each colour's last coefficient has its last bit."""
    with _open(content) as image:
        colours, is_progressive = len(image.getbands()), "progressive" in image.info
    finished = set[int]()
    for scan in re.finditer(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]([\x01-\x04])", content):
        header = content[scan.end() : scan.end() + 2 * scan[1][0] + 3]
        # It ends in the first and last coefficient, and the bits. An EXIF thumbnail's scan has all coefficients.
        if len(header) > 4 and header[-2] == 63 and header[-1] & 0x0F == 0 and not (is_progressive and header[-3] == 0):
            finished.update(header[:-3:2])
    return len(finished) >= colours


def _ends_its_last_scan(content: bytes) -> bool:
    """If so, nothing that follows can change the picture. A decoder that lacks data would take filler for it."""
    try:
        with _open(content + _JPEG_END) as plain, _open(content + _JPEG_FILLER + _JPEG_END) as filled:
            # A very large one is compared at a fraction of its size, to spare memory.
            for image in (plain, filled):
                image.draft(None, (1024, 1024))
            return plain.tobytes() == filled.tobytes()
    except (OSError, ValueError):
        return False


def exif_of(image: Image.Image) -> Image.Exif:
    # The PNG class's own method decodes every pixel, in case the EXIF comes after them.
    try:
        exif = Image.Image.getexif(image)
        # Pillow parses a tag only when it is read.
        dict(exif), exif.get_ifd(ExifTags.IFD.Exif)
    except (SyntaxError, ValueError, IndexError, struct.error):
        return Image.Exif()
    return exif


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_many_pixels()
    if min(width, height) < MIN_SIDE:
        raise PictureError(f"The picture is too small at {width}x{height}: each side needs {MIN_SIDE} pixels.")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise PictureError(f"The picture is too narrow at {width}x{height}: the limit is {MAX_ASPECT} to 1.")


def _too_many_pixels() -> PictureTooLargeError:
    return PictureTooLargeError(f"The picture is too large: the limit is {MAX_PIXELS // 10**6} megapixels.")


# MAX_PIXELS is the limit here; Pillow would warn a little below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
